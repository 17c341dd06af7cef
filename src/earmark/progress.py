"""Progress bars."""

import threading

from tqdm import tqdm


class Progress(tqdm):  # type: ignore[type-arg]
    """With a lock for threads alone. tqdm's own is a semaphore, which Python reports as leaked at a quick exit."""


Progress.set_lock(threading.RLock())
