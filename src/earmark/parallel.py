"""Using every core. Decoding, resampling, FFTs and ONNX Runtime release the GIL, so threads do for most jobs."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice

_no_core_is_free = ContextVar("no_core_is_free", default=False)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """Whether forked workers would help. Only Linux forks safely."""
    return sys.platform == "linux" and core_count() > 1


def use_one_core() -> None:
    """Said by a worker of a pool that fills every core, where reading ahead on another thread would only cost time."""
    _no_core_is_free.set(True)


def keep_freed_memory() -> None:
    """For a process that is earmark's own: the command, or a worker.

    glibc gives freed memory back to the system, and faults it in again for the next block of audio, until it has seen
    one large allocation freed. This one is never touched, so it costs nothing.
    """
    bytes(2**24)


def ordered_map[T, R](job: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """Like `map`, on several threads, and never far ahead of its reader."""
    threads = threads or core_count()
    if threads == 1:
        return map(job, items)
    pool = ThreadPoolExecutor(threads, initializer=use_one_core if threads >= core_count() else None)
    return drain(pool, threads, job, items)


def drain[T, R](pool: Executor, workers: int, job: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield the results in order, and shut the pool down when the reader stops."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(job, item))
            if len(pending) > 8 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def prefetched[T](items: Iterator[T], depth: int = 3) -> Iterator[T]:
    """Make the next items on a second thread while the caller works on this one. No item may be None."""
    first_two = list(islice(items, 2))
    if len(first_two) < 2 or core_count() == 1 or _no_core_is_free.get():
        yield from chain(first_two, items)
        return
    with ThreadPoolExecutor(1) as pool:
        ahead = deque(pool.submit(next, items, None) for _ in range(depth))
        yield from first_two
        while (item := ahead.popleft().result()) is not None:
            ahead.append(pool.submit(next, items, None))
            yield item
