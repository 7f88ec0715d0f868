"""Running independent pieces of array work side by side. NumPy and SciPy release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

_MOST_THREADS = 4  # the work is bound by memory, which more threads would only queue for
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(_MOST_THREADS, CORES)
_RUN = 2**20  # values: enough to repay handing them to a thread, and few enough to stay in the processor's cache
T = TypeVar("T")
R = TypeVar("R")


def in_runs(work: Callable[[slice], R], length: int) -> list[R]:
    """Apply `work` to the consecutive runs of an array of this length."""
    return in_parallel(work, [slice(start, start + _RUN) for start in range(0, length, _RUN)])


def in_parallel(work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    if len(pieces) < 2:
        return [work(piece) for piece in pieces]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(THREADS)
    try:
        others = pool.map(work, pieces[1:])
        return [work(pieces[0]), *others]  # this thread has memory to spare, where a new one must ask for its own
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
