"""Progress bars."""

import threading

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    """With a lock for threads alone. tqdm's own is a semaphore, which Python reports as leaked at a quick exit."""


Progress.set_lock(threading.RLock())


def share_progress_lock() -> None:
    """For a process that is earmark's own, and in which a library makes bars too, as the ONNX exporter does."""
    tqdm.set_lock(Progress.get_lock())  # type: ignore[no-untyped-call]
