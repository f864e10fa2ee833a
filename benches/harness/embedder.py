"""Runs the gateway's model and sentence-transformers behind one protocol. Linux only.

A request is a line of JSON with one key, and so is its answer:

    {"download": NAME}    the model's folder (ours only)
    {"load": FOLDER}      null
    {"queries": TEXTS}    a unit vector for each; "passages" likewise
    {"tokens": TEXTS}     the token numbers of each, as a passage
    {"fill": VECTORS}     null; makes 500,000 more from them (ours only, as are the next two)
    {"nearest": VECTOR}   the ten posts that the gateway's search finds among those; "exact" compares all
"""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any, Self

from . import BenchError
from .build import PEERS, PROJECT, TARGET

DEFAULT_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"


class Embedder:
    def __init__(self, *command: str | Path) -> None:
        self.name = Path(command[-1]).stem
        one_thread = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | one_thread
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, request: str, argument: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({request: argument}), file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            return json.loads(answer)
        raise BenchError(f"{self.name} ended at {request!r}")

    def seconds(self, request: str, argument: object) -> float:
        """The CPU time that a request takes, on all of the process's threads."""
        # What clock_getcpuclockid(3) returns.
        clock = ~self.process.pid << 3 | 2
        before = time.clock_gettime(clock)
        self.ask(request, argument)
        return time.clock_gettime(clock) - before

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        if found := re.search(r"^VmHWM:\s*(\d+) kB", status, re.MULTILINE):
            return int(found[1]) * 1024 / 1e6
        raise BenchError(f"{self.name} has ended")


def ours() -> Embedder:
    """The binary that PDC_EMBEDDER_BIN names, else a fresh release build of benches/embedder.rs."""
    if given := os.environ.get("PDC_EMBEDDER_BIN"):
        return Embedder(Path(given).resolve(strict=True))
    build = ["cargo", "build", "--release", "--locked", "--example", "embedder", "--target-dir", str(TARGET)]
    subprocess.run(build, cwd=PROJECT, check=True)
    return Embedder(TARGET / "release/examples/embedder")


def reference() -> Embedder:
    if python := os.environ.get("PDC_REFERENCE_PYTHON"):
        return Embedder(python, PEERS / "reference_embedder.py")
    raise BenchError(
        "set PDC_REFERENCE_PYTHON to a Python with sentence-transformers, or source .ci/tools.sh"
    )


def folder_of(model: str) -> str:
    """Takes a folder or a Hugging Face name, which the gateway's own code downloads."""
    if Path(model).is_dir():
        return model
    with ours() as embedder:
        return str(embedder.ask("download", model))


def xquad(language: str) -> tuple[list[str], list[str]]:
    """Its 240 passages, and the first question on each."""
    if not (data := os.environ.get("PDC_DATA_DIR")):
        raise BenchError("set PDC_DATA_DIR; see tests/outside/README.md")
    articles = json.loads(Path(data, f"xquad/xquad.{language}.json").read_bytes())["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    return [each["context"] for each in paragraphs], [each["qas"][0]["question"] for each in paragraphs]
