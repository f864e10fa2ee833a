"""Gateways over generated sites, several sizes at once."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path

from . import BenchError, corpus
from .client import tool_call
from .gateway import Gateway, write_config
from .load import HAS_HITS, Load
from .nginx import Hosts, address_of, hosting
from .queries import distinct_searches
from .settings import Settings


def namespace(site: int) -> str:
    return f"site-{site}"


def post_id(site: int, post: int) -> str:
    return f"{namespace(site)}/{corpus.slug(post)}"


class Hub:
    """No two hubs share a site, so the sites' log tells who asked."""

    gateway: Gateway

    def __init__(
        self, settings: Settings, root: Path, hosts: Hosts, sites: list[int], spares: list[int]
    ) -> None:
        self.settings, self.root, self.hosts, self.sites, self.spares = settings, root, hosts, sites, spares
        self.size, self.folder = len(sites), root.with_name(f"hub-{sites[0]}")
        self.polled: int | None = None
        self.running = ExitStack()

    def write_config(self) -> Path:
        entries = (
            {"namespace": namespace(site), "url": self.hosts.url(address_of(site))}
            | ({"refresh": "1s"} if site == self.polled else {})
            for site in self.sites
        )
        return write_config(self.folder, entries)

    def start(self, *, cold: bool) -> Gateway:
        self.running.close()
        if cold and self.folder.exists():
            shutil.rmtree(self.folder)
        self.gateway = Gateway(self.settings, self.write_config(), f"gateway-{self.size}")
        self.running.enter_context(self.gateway)
        return self.gateway

    def finds(self, site: int, post: int, word: str | None = None) -> bool:
        return self.gateway.search(word or corpus.unique_word(site, post)) == [post_id(site, post)]

    def check_searchable(self) -> None:
        for site in self.sites:
            if not self.finds(site, site % corpus.POSTS):
                raise BenchError(
                    f"the gateway is ready, but search lacks {post_id(site, site % corpus.POSTS)}"
                )

    def reads(self, name: str, posts: int) -> Load:
        """`get_post` of so many posts, going from site to site."""
        places = ((site, post) for post in range(corpus.POSTS) for site in self.sites)
        requests = [
            tool_call(f"{namespace(site)}__get_post", slug=corpus.slug(post))
            for site, post in islice(places, posts)
        ]
        return Load(self.gateway, name, requests, answers_hold=b"\\n\\nzq")

    def searches(self) -> Load:
        posts = (corpus.post_file(self.root, site, post) for site in self.sites[:100] for post in range(5))
        return Load(self.gateway, "search", distinct_searches(posts), HAS_HITS)


@contextmanager
def hubs(settings: Settings, folder: Path, *sizes: int, spares: int = 0) -> Iterator[list[Hub]]:
    """Their sites are served; no gateway runs yet. `spares` more sites for each are left out of its config."""
    root, numbers = folder / "sites", count()
    every_site = range(sum(sizes) + spares * len(sizes))
    corpus.write_sites(root, every_site)
    with hosting(folder, root, map(address_of, every_site)) as hosts, ExitStack() as stack:
        made = [
            Hub(settings, root, hosts, list(islice(numbers, size)), list(islice(numbers, spares)))
            for size in sizes
        ]
        for hub in made:
            stack.enter_context(hub.running)
        yield made
