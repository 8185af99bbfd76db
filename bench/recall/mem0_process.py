"""Mem0, in its own environment. It answers one JSON line for each that it reads.

It runs with no LLM, embedded Qdrant and hybrid search, on the same int8 MiniLM as its peers.
"""

import json
import os
import sys
import tempfile
import time

os.environ["MEM0_TELEMETRY"] = "False"
os.environ["OPENAI_API_KEY"] = "unused"
FOLDER = tempfile.TemporaryDirectory(prefix="mem0-")
os.environ["MEM0_DIR"] = FOLDER.name

import spacy  # noqa: E402
from fastembed import TextEmbedding  # noqa: E402
from fastembed.common.model_description import ModelSource, PoolingType  # noqa: E402
from fastembed.sparse.bm25 import Bm25  # noqa: E402
from mem0 import Memory  # noqa: E402

MODEL = "Xenova/all-MiniLM-L6-v2"


def new_store() -> Memory:
    path = tempfile.mkdtemp(dir=FOLDER.name)
    store = Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
            "vector_store": {"config": {"path": path, "embedding_model_dims": 384}},
            "history_db_path": f"{path}/history.db",
        }
    )
    # Its BM25 encoder downloads only a stop list, and search is silently vector-only without it.
    stop_words = spacy.load("en_core_web_sm").Defaults.stop_words
    encoder = Bm25("Qdrant/bm25", specific_model_path=path, stopwords=stop_words)
    store.vector_store._bm25_encoder = encoder
    store.add("Loads the models.", user_id="warm-up", infer=False)
    store.search("models", filters={"user_id": "warm-up"})
    return store


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    TextEmbedding.add_custom_model(
        MODEL,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=MODEL),
        dim=384,
        model_file="onnx/model_quantized.onnx",
    )
    for line in sys.stdin:
        request = json.loads(line)
        found = []
        if "messages" in request:
            # A store for each chat is its best case: embedded Qdrant scans all that it holds.
            store = new_store()
        started = time.perf_counter()
        for message in request.get("messages", []):
            speaker = message.get("name", message["role"])
            text = f"[{message['at'][:10]}] {speaker}: {message['content']}"
            store.add(text, user_id="chat", infer=False, metadata={"message": message["id"]})
        if "query" in request:
            reply = store.search(
                request["query"], top_k=request["limit"], filters={"user_id": "chat"}
            )
            found = [result["metadata"]["message"] for result in reply["results"]]
        seconds = time.perf_counter() - started
        print(json.dumps({"found": found, "seconds": seconds}), file=replies, flush=True)


if __name__ == "__main__":
    main()
