"""sentence-transformers on one CPU thread, behind the protocol of harness/embedder.py."""

import importlib
import json
import sys
from typing import Any


def main() -> None:
    # By name, since the environment that checks types lacks this package.
    library = importlib.import_module("sentence_transformers")
    model: Any = None
    for line in sys.stdin:
        [(request, argument)] = json.loads(line).items()
        answer = None
        if request == "load":
            model = library.SentenceTransformer(argument, device="cpu", local_files_only=True).float()
        elif request == "tokens":
            prompt = model.prompts.get("document", "")
            answer = [model.tokenize([prompt + text])["input_ids"][0].tolist() for text in argument]
        else:
            encode = model.encode_query if request == "queries" else model.encode_document
            answer = encode(argument, batch_size=8, normalize_embeddings=True).tolist()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
