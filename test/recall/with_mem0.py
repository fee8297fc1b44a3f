"""Stores texts in mem0 as they are, searches them, and prints the positions of each query's hits.

The job comes as JSON on standard input. mem0 adds BM25 and entities to its search if fastembed and spaCy are installed.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any


def search(job: dict[str, Any], folder: str) -> list[list[int]]:
    # mem0 reads these when it is imported.
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=folder)
    from mem0 import Memory
    from mem0.configs.embeddings.base import BaseEmbedderConfig
    from mem0.embeddings.openai import OpenAIEmbedding

    key = Path(job["KeyFile"]).read_text(encoding="utf-8-sig").strip() if job["KeyFile"] else "none"
    server = {"model": job["Model"], "openai_base_url": job["URL"], "api_key": key}
    plain = OpenAIEmbedding(BaseEmbedderConfig(**server))

    class Prefixed:
        """mem0 has no setting for a model's prefixes."""

        def embed(self, text: str, memory_action: str = "add") -> list[float]:
            return self.embed_batch([text], memory_action)[0]

        def embed_batch(self, texts: list[str], memory_action: str = "add") -> list[list[float]]:
            prefix = job["QueryPrefix"] if memory_action == "search" else job["TextPrefix"]
            return list(plain.embed_batch([prefix + text for text in texts]))

    store = {"path": folder + "/qdrant", "embedding_model_dims": len(plain.embed("hello"))}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "openai", "config": server},
            "llm": {"provider": "openai", "config": server},  # With infer=False it is never called.
            "vector_store": {"provider": "qdrant", "config": store},
        }
    )
    memory.embedding_model = Prefixed()
    for position, text in enumerate(job["Texts"]):
        memory.add(text, user_id="recall", metadata={"position": position}, infer=False)
    answers = [memory.search(query, top_k=job["Hits"], filters={"user_id": "recall"}) for query in job["Queries"]]
    memory.vector_store.client.close()
    return [[hit["metadata"]["position"] for hit in answer["results"]] for answer in answers]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        json.dump(search(json.load(sys.stdin), scratch), sys.stdout)
