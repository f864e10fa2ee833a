"""What a small gateway costs: the time to start, and memory."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import real
from harness.client import INITIALIZE, request, result_of
from harness.gateway import Gateway
from harness.load import repeated, run
from harness.process import Command, environment
from harness.report import Row
from harness.settings import Settings

STARTS_A_ROUND = 5
# Idle threads end after a second, and freed memory goes back to the system once a second.
REST_SECONDS = 3


def first_answer(command: Command, line: bytes, variables: dict[str, str]) -> tuple[float, bytes]:
    """The milliseconds from spawning to a whole line of output, and that line."""
    pipe, started = subprocess.PIPE, time.perf_counter()
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=variables
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.write(line + b"\n")
        process.stdin.flush()
        answer = process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.communicate()
    return elapsed * 1e3, answer


def start(settings: Settings, folder: Path) -> Iterator[Row]:
    variables = environment(TOKIO_WORKER_THREADS=str(settings.threads))
    lines = {"initialize": request("initialize", INITIALIZE), **real.READS}
    with real.serving(settings, folder) as gateway:
        gateway.stop()
        command: Command = [settings.binary, "-c", gateway.config, "--log-level", settings.log_level]
        for name in ("initialize", "tools/list", "get_post"):
            ours, cat = [], []
            for _ in range(settings.rounds * STARTS_A_ROUND):
                cat.append(first_answer(["/bin/cat"], lines[name], variables)[0])
                milliseconds, answer = first_answer(command, lines[name], variables)
                result_of(lines[name], answer)
                ours.append(milliseconds)
            yield Row(f"start to {name}, against cat", "ms", median(ours), median(cat), at_most=25)


def memory_rows(gateway: Gateway, when: str, at_most: float | None) -> Iterator[Row]:
    gateway.wait_until_idle()
    time.sleep(REST_SECONDS)
    yield Row(f"3 sites, {when}: resident", "MB", gateway.megabytes("VmRSS"), at_most=at_most)
    yield Row(f"3 sites, {when}: anonymous", "MB", gateway.megabytes("RssAnon"))


def use_once(gateway: Gateway) -> None:
    for sent in real.READS.values():
        gateway.client.result(sent)
    gateway.client.tool("search", query="MCP server")


def memory(settings: Settings, folder: Path) -> Iterator[Row]:
    with real.serving(settings, folder, sites=3) as first:
        use_once(first)
        yield from memory_rows(first, "after the first load", at_most=30)
        first.stop()
        with Gateway(settings, first.config) as gateway:
            gateway.wait_until_ready()
            use_once(gateway)
            yield from memory_rows(gateway, "after a restart", at_most=30)
            run(repeated(gateway, "get_post", real.READS["get_post"]), settings.seconds)
            run(real.searches(settings, gateway), settings.seconds)
            yield from memory_rows(gateway, "after rounds of load", at_most=None)
