"""The real sites, served on loopback, and the requests made of the PDC one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError
from .client import request, tool_call
from .gateway import Gateway, write_config
from .load import HAS_HITS, Load
from .nginx import address_of, hosting
from .queries import distinct_searches
from .settings import Settings

# Each one's folder in the data, and what it adds to its entry in the config.
SITES = [
    ("pdc-site", {"namespace": "blog"}),
    ("sinon", {"namespace": "sinon", "origin": "https://sinonjs.org"}),
    ("faststream/latest", {"namespace": "faststream", "origin": "https://faststream.ag2.ai/latest"}),
]
SLUG = "pdc-protocol"
READS = {
    "tools/list": request("tools/list"),
    "get_post": tool_call("blog__get_post", slug=SLUG),
    "resources/read": request("resources/read", {"uri": f"pdc://blog/api/posts/{SLUG}.md"}),
}


@contextmanager
def serving(settings: Settings, folder: Path, sites: int = 1) -> Iterator[Gateway]:
    """A gateway that has loaded the first so many sites."""
    root, addresses = folder / "sites", [address_of(number) for number in range(sites)]
    root.mkdir()
    with hosting(folder, root, addresses) as hosts:
        entries = []
        for address, (name, entry) in zip(addresses, SITES):
            (root / address).symlink_to(settings.data / name)
            entries.append({**entry, "url": hosts.url(address)})
        with Gateway(settings, write_config(folder / "hub", entries)) as gateway:
            gateway.wait_until_ready()
            gateway.wait_until_idle()
            check_post(settings, gateway)
            yield gateway


def check_post(settings: Settings, gateway: Gateway) -> None:
    published = (settings.data / f"pdc-site/api/posts/{SLUG}.md").read_bytes().decode()
    for name, field in (("get_post", "content"), ("resources/read", "contents")):
        if gateway.client.result(READS[name])[field][0]["text"] != published:
            raise BenchError(f"{name} does not return {SLUG} as it was published")


def searches(settings: Settings, gateway: Gateway) -> Load:
    posts = sorted(settings.data.glob("pdc-site/api/posts/*.md"))
    return Load(gateway, "search", distinct_searches(posts), HAS_HITS)
