#!/usr/bin/env python3
"""Measures how well the gateway's `search` tool ranks, as a client on stdio sees it.

PDC_GATEWAY_BIN names the binary and PDC_DATA_DIR the data, which docs/search.md lists.
Exit status: 0 every target is met; 1 one is missed, or the gateway failed; 2 something is missing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BenchError
from harness.client import StdioClient
from harness.gateway import write_config

NAMESPACE = "bench"
RANKS = 10
MIXED = "en and zh"
WORD_TARGETS = {"en on en": 0.955, "zh on zh": 0.955, "pdc-site-queries": 0.90}
MEANING_TARGETS = {
    "en on en": 0.97,
    "zh on zh": 0.96,
    "en on zh": 0.85,
    "zh on en": 0.82,
    f"en on {MIXED}: en": 0.97,
    f"en on {MIXED}: zh": 0.70,
    "pdc-site-queries": 0.92,
    "pdc-site-meaning": 0.80,
}
SITE_HEADINGS = 1815
# Of the questions that a site cannot answer, the share that must get no strong hit.
WEAK_TARGET = 0.80
SECONDS_PER_SITE = 1200


@dataclass(frozen=True)
class Question:
    text: str
    slug: str


@dataclass(frozen=True)
class Passage:
    slug: str
    text: str
    questions: list[Question]


@dataclass(frozen=True)
class Run:
    binary: str
    data: Path
    by_meaning: bool

    @contextmanager
    def serving(self, site: Path) -> Iterator[StdioClient]:
        """A gateway with this one site loaded into an empty cache."""
        with tempfile.TemporaryDirectory() as folder:
            entry = {"namespace": NAMESPACE, "kind": "pdc", "path": str(site.resolve())}
            config = write_config(Path(folder), [entry])
            command = [self.binary, "-c", str(config), "--transport", "stdio", "--log-level", "warn"]
            command += ["--semantic"] if self.by_meaning else []
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                deadline = threading.Timer(SECONDS_PER_SITE, process.kill)
                deadline.start()
                try:
                    gateway = StdioClient(process)
                    gateway.initialize()
                    self.wait_until_loaded(gateway)
                    yield gateway
                finally:
                    deadline.cancel()
                    process.kill()

    def wait_until_loaded(self, gateway: StdioClient) -> None:
        while True:
            site = gateway.tool("list_sites")["sites"][0]
            if site["state"] not in ("loading", "ready"):
                raise BenchError(f"the site did not load: {site}")
            if site["state"] == "ready" and (not self.by_meaning or site["embedded"] == 1):
                return
            time.sleep(0.1)

    @contextmanager
    def serving_passages(self, passages: Sequence[Passage]) -> Iterator[StdioClient]:
        """One post a passage. Titles say nothing of the text, and the site does not declare its language."""
        with tempfile.TemporaryDirectory() as site:
            Path(site, "api/posts").mkdir(parents=True)
            for passage in passages:
                Path(site, f"api/posts/{passage.slug}.md").write_text(passage.text, encoding="utf-8")
            posts = [{"title": each.slug.replace("-", " ").title(), "slug": each.slug} for each in passages]
            Path(site, "api/index.json").write_text(json.dumps({"site": "XQuAD", "posts": posts}))
            with self.serving(Path(site)) as gateway:
                yield gateway

    def xquad(self, language: str) -> list[Passage]:
        articles = json.loads((self.data / f"xquad/xquad.{language}.json").read_bytes())["data"]
        paragraphs = (paragraph for article in articles for paragraph in article["paragraphs"])
        slugged = ((f"passage-{number}", paragraph) for number, paragraph in enumerate(paragraphs, 1))
        return [
            Passage(slug, each["context"], [Question(asked["question"], slug) for asked in each["qas"]])
            for slug, each in slugged
        ]

    def rank(self, name: str, gateway: StdioClient, questions: Sequence[Question]) -> bool:
        reciprocal_ranks, are_strong = 0.0, []
        for question in questions:
            hits = gateway.tool("search", query=question.text, limit=RANKS)["results"]
            for rank, hit in enumerate(hits, 1):
                if hit["id"] == f"{NAMESPACE}/{question.slug}":
                    reciprocal_ranks += 1 / rank
                    are_strong.append(hit["match"] == "strong")
        mean, strong = reciprocal_ranks / len(questions), sum(are_strong) / max(len(are_strong), 1)
        target = (MEANING_TARGETS if self.by_meaning else WORD_TARGETS).get(name)
        figure = f"MRR@{RANKS} {mean:.4f} over {len(questions)} queries, {strong:.0%} of right hits strong"
        return report(name, figure, target, target is None or mean >= target)


def questions_on(passages: Sequence[Passage]) -> list[Question]:
    return [question for passage in passages for question in passage.questions]


def read_questions(table: Path) -> list[Question]:
    lines = table.read_text(encoding="utf-8-sig").splitlines()
    return [Question(*line.strip().split("\t")) for line in lines if line.strip()]


def count_headings(gateway: StdioClient, site: Path) -> int:
    posts = json.loads((site / "api/index.json").read_bytes())["posts"]
    ids = (f"{NAMESPACE}/{post['slug']}" for post in posts if not post.get("encrypted"))
    return sum(len(gateway.tool("outline", id=post_id)["sections"]) for post_id in ids)


def report(name: str, figure: str, target: float | None, met: bool) -> bool:
    verdict = "" if target is None else f"  target {target}: {'met' if met else 'MISSED'}"
    print(f"{name:<21}{figure}{verdict}", flush=True)
    return met


def measure_languages(run: Run) -> Iterator[bool]:
    for source in sorted(run.data.glob("xquad/xquad.*.json")):
        language = source.name.split(".")[1]
        with run.serving_passages(run.xquad(language)) as gateway:
            for asked in language, "zh" if language == "en" else "en":
                yield run.rank(f"{asked} on {language}", gateway, questions_on(run.xquad(asked)))


def measure_mixed(run: Run) -> Iterator[bool]:
    english = run.xquad("en")
    with run.serving_passages(english[::2] + run.xquad("zh")[1::2]) as gateway:
        yield run.rank(f"en on {MIXED}: en", gateway, questions_on(english[::2]))
        yield run.rank(f"en on {MIXED}: zh", gateway, questions_on(english[1::2]))


def measure_blog(run: Run) -> Iterator[bool]:
    with run.serving(run.data / "pdc-site") as gateway:
        for name in "pdc-site-queries", "pdc-site-meaning":
            yield run.rank(name, gateway, read_questions(run.data / f"{name}.tsv"))
        # The blog is about software, and XQuAD about history, sport and science.
        for language in "en", "zh":
            questions = questions_on(run.xquad(language))[::10]
            answers = (gateway.tool("search", query=question.text)["results"] for question in questions)
            weak = sum(all(hit["match"] == "weak" for hit in hits) for hits in answers) / len(questions)
            figure = f"no strong hit for {weak:.0%} of {len(questions)} queries"
            yield report(f"{language} on pdc-site", figure, WEAK_TARGET, weak >= WEAK_TARGET)
        headings = count_headings(gateway, run.data / "pdc-site")
        yield report("pdc-site", f"{headings} headings", SITE_HEADINGS, headings == SITE_HEADINGS)


PARTS = {"languages": measure_languages, "mixed": measure_mixed, "blog": measure_blog}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--semantic", action="store_true", help="with the default model")
    parser.add_argument("--only", action="append", choices=PARTS, help="may be given many times")
    options = parser.parse_args()
    binary, data = os.environ.get("PDC_GATEWAY_BIN"), os.environ.get("PDC_DATA_DIR")
    if not binary or not data:
        print(
            "set PDC_GATEWAY_BIN to the gateway's binary and PDC_DATA_DIR to the data folder",
            file=sys.stderr,
        )
        return 2
    needed = [f"xquad/xquad.{language}.json" for language in ("en", "zh")]
    needed += ["pdc-site/api/index.json", "pdc-site-queries.tsv", "pdc-site-meaning.tsv"]
    if missing := [name for name in needed if not Path(data, name).is_file()]:
        print(f"{data} lacks {', '.join(missing)}", file=sys.stderr)
        return 2
    try:
        run = Run(binary, Path(data), options.semantic)
        met = [is_met for part in options.only or PARTS for is_met in PARTS[part](run)]
        return 0 if all(met) else 1
    except (BenchError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
