"""What one changed post and one added site cost a large gateway, and its readers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from statistics import median

from harness import BenchError, corpus
from harness.hub import Hub
from harness.load import run
from harness.nginx import address_of
from harness.process import profiled
from harness.report import Row
from harness.settings import Settings

EDITS = count()


@dataclass
class Change:
    """One that has been made to a site, and that the gateway has yet to take in."""

    hub: Hub
    site: int
    post: int
    word: str
    requests: list[tuple[str, int, str]] = field(default_factory=list)

    def is_fetched(self) -> bool:
        self.requests += self.hub.hosts.new_requests()
        return (address_of(self.site), 200, f"/api/posts/{corpus.slug(self.post)}.md") in self.requests

    def is_searchable(self) -> bool:
        return self.is_fetched() and self.hub.finds(self.site, self.post, self.word)

    def requests_to_other_sites(self) -> int:
        self.is_fetched()
        others = {address_of(site) for site in self.hub.sites if site not in (self.site, self.hub.polled)}
        return sum(address in others for address, _, _ in self.requests)


def change_post(hub: Hub) -> Change:
    edit = next(EDITS)
    change = Change(hub, hub.sites[0], edit % corpus.POSTS, f"zqedit{edit}")
    corpus.edit_post(hub.root, change.site, change.post, change.word)
    return change


def add_site(hub: Hub) -> Change:
    site, post = hub.spares.pop(), corpus.POSTS - 1
    hub.sites.append(site)
    hub.write_config()
    return Change(hub, site, post, corpus.unique_word(site, post))


Make = Callable[[Hub], Change]


def cost(hub: Hub, make: Make) -> tuple[float, int]:
    """In CPU milliseconds, and in requests to other sites. Searching would add to it, so that comes last."""
    hub.hosts.new_requests()
    before = hub.gateway.cpu_seconds()
    with profiled(hub.gateway, hub.settings.profiles, make.__name__):
        change = make(hub)
        hub.gateway.wait_for("fetch the change", change.is_fetched)
        hub.gateway.wait_until_idle()
    cpu = hub.gateway.cpu_seconds() - before
    if not change.is_searchable():
        raise BenchError(f"{hub.gateway.name} came to rest before {make.__name__} was searchable")
    return cpu * 1e3, change.requests_to_other_sites()


def readers_p99(hub: Hub, make: Make) -> tuple[float, float]:
    """During a change, and with none."""
    readers = hub.reads("get_post", hub.size)
    calm = run(readers, 1)
    hub.hosts.new_requests()

    def change_and_wait() -> None:
        hub.gateway.wait_for("index the change", make(hub).is_searchable, pause=0.1)

    disturbed = run(readers, 1, during=change_and_wait)
    hub.gateway.wait_until_idle()
    return disturbed.p99_ms, calm.p99_ms


def change(settings: Settings, large: Hub, medium: Hub) -> Iterator[Row]:
    for hub in (large, medium):
        hub.polled = hub.sites[0]
        hub.start(cold=False).wait_until_ready()
        hub.gateway.wait_until_idle()
    run(large.reads("get_post", large.size), 1)
    for name, make in (("a post changes", change_post), ("a site is added", add_site)):
        rounds = [
            (*cost(large, make), *cost(medium, make), *readers_p99(large, make))
            for _ in range(settings.rounds)
        ]
        cpu, strays, medium_cpu, _, disturbed, calm = zip(*rounds)
        sizes = f"{large.size:,} sites against {medium.size}"
        yield Row(f"{name}: CPU, {sizes}", "ms", median(cpu), median(medium_cpu), at_most=2)
        yield Row(f"{name}: requests to other sites", "", sum(strays), at_most=0)
        yield Row(f"{name}: readers' p99, against calm", "ms", median(disturbed), median(calm), at_most=2)
