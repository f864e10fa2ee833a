"""The gateway under test: its config, and the states it goes through."""

import json
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import BenchError
from .client import HttpClient
from .process import Server, free_port
from .settings import Settings

Site = Mapping[str, str | int]

# No timed refresh falls into a run, and the quota is counted but never reached.
PREAMBLE = """\
[gateway]
cache_dir = "cache"
refresh = "24h"
[rate_limit]
per_minute = 600_000_000
burst = 10_000_000
"""


def write_config(folder: Path, sites: Iterable[Site]) -> Path:
    """Replaces the file in one step, as a running gateway may be reading it."""
    lines = [PREAMBLE]
    for site in sites:
        lines.append("[[sites]]")
        lines += (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in site.items())
    folder.mkdir(exist_ok=True)
    draft = folder / "draft.toml"
    draft.write_text("\n".join(lines), encoding="utf-8")
    return draft.replace(folder / "sites.toml")


class Gateway(Server):
    """On HTTP. Its log lies outside the config's folder, which the gateway watches."""

    def __init__(self, settings: Settings, config: Path, name: str = "gateway") -> None:
        port = free_port()
        command = [str(settings.binary), "-c", str(config), "--log-level", settings.log_level]
        command += ["--transport", "http", "--listen", f"127.0.0.1:{port}"]
        threads = {"TOKIO_WORKER_THREADS": str(settings.threads)}
        super().__init__(name, command, port, config.parent.parent, threads)
        self.config, self.client = config, HttpClient(port)

    def wait_until_ready(self) -> float:
        """The seconds since the start. `/readyz` also counts a site that failed, so each is looked at."""
        self.wait_for("be ready", lambda: self.client.fetch("GET", "/readyz").status == 200)
        seconds = time.perf_counter() - self.started
        offset = 0
        while sites := self.client.tool("list_sites", offset=offset)["sites"]:
            if failed := [site for site in sites if site["state"] != "ready" or not site["posts"]]:
                raise BenchError(f"a site did not load: {failed[0]}")
            offset += len(sites)
        return seconds

    def search(self, query: str, **arguments: object) -> list[str]:
        """The ids found; none while a site is still loading."""
        found = self.client.tool("search", query=query, **arguments)
        return [] if found.get("notes") else [hit["id"] for hit in found["results"]]
