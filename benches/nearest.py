#!/usr/bin/env python3
"""Measures finding a query's candidates among 500,000 vectors, beside embedding it. See docs/meaning.md.

Exit status: 0 every target is met; 1 one is missed; 2 something is missing.
"""

import statistics
import sys

from harness import BenchError
from harness.embedder import DEFAULT_MODEL, folder_of, ours, xquad
from model import query_milliseconds

LEAST_RECALL = 0.95
MOST_MEGABYTES = 256


def measure() -> bool:
    (english, english_questions), (chinese, chinese_questions) = xquad("en"), xquad("zh")
    with ours() as embedder, ours() as searcher:
        embedder.ask("load", folder_of(DEFAULT_MODEL))
        real = embedder.ask("passages", english + chinese)
        queries = embedder.ask("queries", english_questions[::4] + chinese_questions[::4])
        before = searcher.peak_megabytes()
        searcher.ask("fill", real)
        megabytes = searcher.peak_megabytes() - before
        finding = 1000 * statistics.median(searcher.seconds("nearest", query) for query in queries)
        embedding = query_milliseconds(embedder)
        both = (set(searcher.ask("nearest", query)) & set(searcher.ask("exact", query)) for query in queries)
        recall = statistics.mean(len(posts) / 10 for posts in both)
    print(
        f"finding {finding:.1f} ms, embedding {embedding:.1f} ms: ratio {finding / embedding:.2f}, target 1"
    )
    print(f"{recall:.3f} of the exact top ten, target {LEAST_RECALL}")
    print(f"{megabytes:.0f} MB, target {MOST_MEGABYTES}")
    return finding <= embedding and recall >= LEAST_RECALL and megabytes <= MOST_MEGABYTES


def main() -> int:
    try:
        return 0 if measure() else 1
    except (BenchError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
