#!/usr/bin/env python3
"""Checks the gateway's tokens and vectors against sentence-transformers'. See docs/models.md.

Arguments are models, by name or folder; the default is one of each architecture and tokenizer.
Exit status: 0 they agree; 1 they do not; 2 something is missing.
"""

import sys

from harness import BenchError
from harness.embedder import DEFAULT_MODEL, Embedder, folder_of, ours, reference, xquad

MODELS = [
    DEFAULT_MODEL,
    "ibm-granite/granite-embedding-107m-multilingual",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
LEAST_COSINE = 0.999
AWKWARD = [
    "",
    " \n\t ",
    "  two  spaces,\ttabs \t and\r\n\r\n  lines \n",
    "fn main() {\n    let x: Vec<u8> = b\"\\0\".into();  // DON'T, it's 1234567 ≠ 3.14\n}",
    "[CLS] [MASK]x <s> a <mask> b <pad></s> <|return|> <|endoftext|>",
    "Café cafe\u0301 İstanbul ΟΔΟΣ Straße ﬁne ① ㍿ \uff21\uff22 ｶﾞ no\u00a0break soft\u00adhyphen",
    "zero\u200bwidth \x00nul \x7f \ufffd \ue000 \u2028 ▁mark 👩\u200d👩\u200d👧 🇯🇵 𠀀𓀀𓀁",
    "Привет, мир! مرحبا بالعالم नमस्ते दुनिया สวัสดีชาวโลก こんにちは世界 안녕하세요 Tiếng Việt",
    "x" * 300 + " " + "-" * 200 + " https://example.com/a/b?c=d&e=%20#f",
]


def agrees(model: str, mine: Embedder, theirs: Embedder) -> bool:
    folder = folder_of(model)
    mine.ask("load", folder)
    theirs.ask("load", folder)
    (english, questions), (chinese, chinese_questions) = xquad("en"), xquad("zh")
    # These are past the longest input of all but the default model, and many times its window.
    long = ["\n\n".join(english[:8]), "".join(chinese[:6])]

    texts = AWKWARD + long + english + chinese + questions + chinese_questions
    pairs = zip(texts, mine.ask("tokens", texts), theirs.ask("tokens", texts), strict=True)
    differing = [text for text, one, other in pairs if one != other]
    for text in differing[:5]:
        print(f"other tokens for {text[:100]!r}")

    cosines: list[float] = []
    for request, sample in [
        ("queries", AWKWARD + questions[::60] + chinese_questions[::60]),
        ("passages", english[::80] + chinese[::80]),
        ("passages", long),
    ]:
        for one, other in zip(mine.ask(request, sample), theirs.ask(request, sample), strict=True):
            cosines.append(sum(x * y for x, y in zip(one, other, strict=True)))
    print(
        f"{model}: {len(texts) - len(differing)} of {len(texts)} texts have the same tokens;"
        f" the least cosine of {len(cosines)} is {min(cosines):.6f}"
    )
    return not differing and all(cosine >= LEAST_COSINE for cosine in cosines)


def main() -> int:
    try:
        with ours() as mine, reference() as theirs:
            results = [agrees(model, mine, theirs) for model in sys.argv[1:] or MODELS]
    except (BenchError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
