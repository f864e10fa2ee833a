#!/usr/bin/env python3
"""Measures how well the gateway's `search` tool ranks, as a client on stdio sees it.

PDC_GATEWAY_BIN names the binary and PDC_DATA_DIR the data, which docs/search.md lists.
Exit status: 0 every target is met; 1 one is missed, or the gateway failed; 2 something is missing.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BenchError
from harness.client import StdioClient
from harness.gateway import write_config

NAMESPACE = "bench"
RANKS = 10
XQUAD_TARGETS = {"en": 0.955, "zh": 0.955}
SITE_TARGET = 0.90
SITE_HEADINGS = 1815
SECONDS_PER_SITE = 600


@dataclass(frozen=True)
class Question:
    text: str
    slug: str


def wait_until_loaded(gateway: StdioClient) -> None:
    while (site := gateway.tool("list_sites")["sites"][0])["state"] == "loading":
        time.sleep(0.05)
    if site["state"] != "ready":
        raise BenchError(f"the site did not load: {site}")


@contextmanager
def serving(binary: str, site: Path) -> Iterator[StdioClient]:
    """A gateway with this one site loaded into an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(
            Path(folder), [{"namespace": NAMESPACE, "kind": "pdc", "path": str(site.resolve())}]
        )
        command = [binary, "-c", str(config), "--transport", "stdio", "--log-level", "warn"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            deadline = threading.Timer(SECONDS_PER_SITE, process.kill)
            deadline.start()
            try:
                gateway = StdioClient(process)
                gateway.initialize()
                wait_until_loaded(gateway)
                yield gateway
            finally:
                deadline.cancel()
                process.kill()


def build_xquad_site(source: Path, site: Path) -> list[Question]:
    """One post a passage. Titles say nothing of the text, and the site does not declare its language."""
    (site / "api/posts").mkdir(parents=True)
    articles = json.loads(source.read_bytes())["data"]
    posts = []
    questions: list[Question] = []
    for number, passage in enumerate(
        (passage for article in articles for passage in article["paragraphs"]), 1
    ):
        slug = f"passage-{number}"
        posts.append({"title": f"Passage {number}", "slug": slug})
        (site / f"api/posts/{slug}.md").write_text(passage["context"], encoding="utf-8")
        questions += (Question(asked["question"], slug) for asked in passage["qas"])
    (site / "api/index.json").write_text(json.dumps({"site": "XQuAD", "posts": posts}), encoding="utf-8")
    return questions


def read_questions(table: Path) -> list[Question]:
    lines = table.read_text(encoding="utf-8-sig").splitlines()
    return [Question(*line.strip().split("\t")) for line in lines if line.strip()]


def reciprocal_rank(gateway: StdioClient, question: Question) -> float:
    ids = [hit["id"] for hit in gateway.tool("search", query=question.text, limit=RANKS)["results"]]
    wanted = f"{NAMESPACE}/{question.slug}"
    return 1 / (ids.index(wanted) + 1) if wanted in ids else 0


def count_headings(gateway: StdioClient, site: Path) -> int:
    posts = json.loads((site / "api/index.json").read_bytes())["posts"]
    ids = (f"{NAMESPACE}/{post['slug']}" for post in posts if not post.get("encrypted"))
    return sum(len(gateway.tool("outline", id=post_id)["sections"]) for post_id in ids)


def report(name: str, figure: str, target: float | None, met: bool) -> bool:
    verdict = "" if target is None else f"  target {target}: {'met' if met else 'MISSED'}"
    print(f"{name:<10}{figure}{verdict}", flush=True)
    return met


def report_ranking(name: str, gateway: StdioClient, questions: list[Question], target: float | None) -> bool:
    mean = sum(reciprocal_rank(gateway, question) for question in questions) / len(questions)
    figure = f"MRR@{RANKS} {mean:.4f} over {len(questions)} queries"
    return report(name, figure, target, target is None or mean >= target)


def measure(binary: str, data: Path) -> bool:
    met = []
    for source in sorted(data.glob("xquad/xquad.*.json")):
        language = source.name.split(".")[1]
        with tempfile.TemporaryDirectory() as site:
            questions = build_xquad_site(source, Path(site))
            with serving(binary, Path(site)) as gateway:
                met.append(
                    report_ranking(
                        f"xquad {language}",
                        gateway,
                        questions,
                        XQUAD_TARGETS.get(language),
                    )
                )
    with serving(binary, data / "pdc-site") as gateway:
        met.append(
            report_ranking(
                "pdc-site",
                gateway,
                read_questions(data / "pdc-site-queries.tsv"),
                SITE_TARGET,
            )
        )
        headings = count_headings(gateway, data / "pdc-site")
        met.append(
            report(
                "pdc-site",
                f"{headings} headings",
                SITE_HEADINGS,
                headings == SITE_HEADINGS,
            )
        )
    return all(met)


def main() -> int:
    binary, data = os.environ.get("PDC_GATEWAY_BIN"), os.environ.get("PDC_DATA_DIR")
    if not binary or not data:
        print(
            "set PDC_GATEWAY_BIN to the gateway's binary and PDC_DATA_DIR to the data folder",
            file=sys.stderr,
        )
        return 2
    needed = [f"xquad/xquad.{language}.json" for language in XQUAD_TARGETS]
    needed += ["pdc-site/api/index.json", "pdc-site-queries.tsv"]
    if missing := [name for name in needed if not Path(data, name).is_file()]:
        print(f"{data} lacks {', '.join(missing)}", file=sys.stderr)
        return 2
    try:
        return 0 if measure(binary, Path(data)) else 1
    except (BenchError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
