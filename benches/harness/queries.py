"""Searches that never repeat, and that each have a hit."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .client import tool_call
from .settings import SEED

WORD = re.compile(r"\b[A-Za-z]{3,}\b|[\u4e00-\u9fff]{2,4}")
MARKUP = re.compile(r"[<&]|\]\(|://|```|~~~")


def prose_words(post: Path) -> list[str]:
    lines = post.read_text(encoding="utf-8").splitlines()
    return [word for line in lines if not MARKUP.search(line) for word in WORD.findall(line)]


def distinct_searches(posts: Iterable[Path]) -> Iterator[bytes]:
    """Two or three words of one post, so that a word is asked for as often as it is written."""
    texts = [words for words in map(prose_words, posts) if len(words) >= 50]
    chance = random.Random(SEED)
    seen: set[frozenset[str]] = set()
    while True:
        words = chance.sample(chance.choice(texts), chance.randint(2, 3))
        if (key := frozenset(word.lower() for word in words)) not in seen:
            seen.add(key)
            yield tool_call("search", query=" ".join(words))
