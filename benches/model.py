#!/usr/bin/env python3
"""Measures the gateway's model beside sentence-transformers, each on one thread. See docs/models.md.

Arguments are models, by name or folder; the default is the gateway's.
Exit status: 0 every target is met; 1 one is missed; 2 something is missing.
"""

import statistics
import sys
from dataclasses import dataclass

from harness import BenchError
from harness.embedder import DEFAULT_MODEL, Embedder, folder_of, ours, reference, xquad

BATCH = 8
BATCHES = 8
MOST_MEGABYTES = 350


@dataclass(frozen=True)
class Row:
    name: str
    ours: float
    other: float
    is_met: bool = True


def query_milliseconds(embedder: Embedder) -> float:
    """The median CPU time for one question, English or Chinese, with a model that is loaded."""
    questions = xquad("en")[1][::8] + xquad("zh")[1][::8]
    return 1000 * statistics.median(embedder.seconds("queries", [question]) for question in questions)


def tokens_a_second(name: str, texts: list[str], mine: Embedder, theirs: Embedder) -> Row:
    # Sorted by length, so that sentence-transformers pads as little as it can.
    counted = sorted(zip(map(len, theirs.ask("tokens", texts)), texts, strict=True))
    our_seconds = their_seconds = 0.0
    # In turns, so that a busy machine slows both alike.
    for start in range(0, len(counted), BATCH):
        batch = [text for _, text in counted[start : start + BATCH]]
        our_seconds += mine.seconds("passages", batch)
        their_seconds += theirs.seconds("passages", batch)
    tokens = sum(count for count, _ in counted)
    return Row(name, tokens / our_seconds, tokens / their_seconds, our_seconds <= their_seconds)


def measure(model: str) -> list[Row]:
    folder = folder_of(model)
    (english, questions), (chinese, _) = xquad("en"), xquad("zh")
    mixed = [text for pair in zip(english, chinese, strict=True) for text in pair]
    passages = [text for text in mixed if 700 <= len(text.encode()) <= 1400][: BATCH * BATCHES]
    with ours() as mine, reference() as theirs:
        rows = [Row("seconds to load", mine.seconds("load", folder), theirs.seconds("load", folder))]
        for embedder in mine, theirs:
            embedder.ask("passages", passages[:BATCH])
        rows.append(tokens_a_second("tokens a second, passages", passages, mine, theirs))
        rows.append(tokens_a_second("tokens a second, single lines", questions, mine, theirs))
        our_query, their_query = query_milliseconds(mine), query_milliseconds(theirs)
        rows.append(Row("milliseconds a query", our_query, their_query, our_query <= their_query))
        peak = mine.peak_megabytes()
        rows.append(Row("peak resident MB", peak, theirs.peak_megabytes(), peak <= MOST_MEGABYTES))
    return rows


def main() -> int:
    all_met = True
    for model in sys.argv[1:] or [DEFAULT_MODEL]:
        try:
            rows = measure(model)
        except (BenchError, OSError) as error:
            print(error, file=sys.stderr)
            return 2
        print(f"\n| {model} | pdc-gateway | sentence-transformers | ratio |\n| --- | --- | --- | --- |")
        for row in rows:
            ratio = f"{row.ours / row.other:.2f}" + ("" if row.is_met else " MISSED")
            print(f"| {row.name} | {row.ours:,.1f} | {row.other:,.1f} | {ratio} |")
            all_met &= row.is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
