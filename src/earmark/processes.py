"""Using every core for many jobs so small that threads would queue for the GIL."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from earmark.errors import EarmarkError
from earmark.parallel import core_count, drain, keep_freed_memory, use_one_core

_ITEMS_PER_MESSAGE = 16
_worker_job: Callable[[Any], Any]


def forked_map[T, R](job: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Like `map`. Forked workers start at once and inherit `job`, but only Linux forks safely."""
    pool = ProcessPoolExecutor(core_count(), multiprocessing.get_context("fork"), _start_worker, (job,))
    messages = (items[at : at + _ITEMS_PER_MESSAGE] for at in range(0, len(items), _ITEMS_PER_MESSAGE))
    try:
        for results in drain(pool, core_count(), _work, messages):
            yield from results
    except BrokenProcessPool:
        raise EarmarkError("a worker process died, perhaps for lack of memory") from None


def _start_worker(job: Callable[[Any], Any]) -> None:
    global _worker_job
    _worker_job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which answers it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    use_one_core()
    keep_freed_memory()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(items: Sequence[Any]) -> list[Any]:
    return list(map(_worker_job, items))
