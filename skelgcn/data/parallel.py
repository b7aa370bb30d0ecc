"""Work on all cores, in order, with only a few jobs in memory at once."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from multiprocessing import get_context, parent_process
from typing import Literal, TypeVar

from skelgcn.process import keep_freed_memory

T = TypeVar("T")
R = TypeVar("R")

_TASKS_PER_JOB = 16
_WORTH_PROCESSES = 64


def map_in_order(
    work: Callable[[T], R], tasks: Iterable[T], count: int, parallel: Literal["processes", "threads"] | None
) -> Iterator[R]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores == 1 or parallel is None or count < (_WORTH_PROCESSES if parallel == "processes" else 2):
        yield from map(work, tasks)
        return
    in_threads = parallel == "threads"
    workers = min(cores, 61)  # The most that Windows allows.
    # Spawned, because a fork can deadlock on what other libraries' threads held.
    pool = (
        ThreadPoolExecutor(workers) if in_threads else ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    )
    remaining = iter(tasks)
    pending: deque[Future[list[R]]] = deque()
    try:
        while job := list(islice(remaining, 1 if in_threads else _TASKS_PER_JOB)):
            pending.append(pool.submit(_do_all, work, job))
            if len(pending) > 2 * cores:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _do_all(work: Callable[[T], R], tasks: list[T]) -> list[R]:
    return list(map(work, tasks))


def _start_worker() -> None:
    """It ends with its parent, or it would wait for ever after that is killed."""
    keep_freed_memory()

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
