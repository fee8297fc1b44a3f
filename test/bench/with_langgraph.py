"""Times LangGraph's store on Mnemo and on a PostgreSQL of its own, and prints each call's seconds as JSON.

The job comes as JSON on standard input.
"""

import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from langgraph.store.base import BaseStore
from langgraph.store.postgres import PostgresStore
from mnemo.langgraph import MnemoStore

NAMESPACE = ("users", "sam")
WRITERS = 16


@contextmanager
def postgres() -> Iterator[BaseStore]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = 65534 if os.getuid() == 0 else os.getuid()  # PostgreSQL refuses to run as root.
        os.chown(folder, user, -1)

        def run(*command: str) -> None:
            subprocess.run([*command, "-D", folder], user=user, cwd=folder, stdout=subprocess.DEVNULL, check=True)

        run("initdb", "--username=bench", "--auth=trust", "--encoding=UTF8")
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            url = f"postgresql://bench@127.0.0.1:{port}/postgres"
            with PostgresStore.from_conn_string(url, pool_config={"min_size": WRITERS, "max_size": WRITERS}) as store:
                store.setup()
                yield store
        finally:
            run("pg_ctl", "stop")


def timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


class Subject:
    def __init__(self, store: BaseStore, texts: list[str]) -> None:
        self.store, self.texts, self.keys, self.reads = store, texts, itertools.count(), itertools.count()
        self.writers(len(texts))

    def put(self) -> None:
        key = next(self.keys)
        self.store.put(NAMESPACE, str(key), {"text": self.texts[key % len(self.texts)], "topic": key % 100})

    def get(self) -> None:
        assert self.store.get(NAMESPACE, str(next(self.reads) * 37 % len(self.texts)))

    def search(self) -> None:
        assert self.store.search(NAMESPACE, filter={"topic": 7})

    def writers(self, count: int = 10 * WRITERS) -> None:
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(lambda _: self.put(), range(count)))


def measure(job: dict[str, Any], stores: list[BaseStore]) -> dict[str, list[list[float]]]:
    subjects, times = [Subject(store, job["Texts"]) for store in stores], {}
    for name in ("get", "search", "put", "writers"):
        taken: list[list[float]] = [[] for _ in subjects]
        for _, (subject, seconds) in itertools.product(range(job["Rounds"]), zip(subjects, taken, strict=True)):
            time.sleep(job["Rest"])  # The other's work in the background is not charged to this one.
            seconds += (timed(getattr(subject, name)) for _ in range(1 if name == "writers" else job["Block"]))
        times[name] = taken
    for subject in subjects:
        assert len(subject.store.search(NAMESPACE, limit=10**6)) == next(subject.keys), "a write was lost"
    return times


if __name__ == "__main__":
    with postgres() as baseline:
        json.dump(measure(json.load(sys.stdin), [MnemoStore(), baseline]), sys.stdout)
