"""Running a job for each file on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from copy import copy
from importlib.metadata import version
from pathlib import Path
from typing import Any

from earmark import __version__
from earmark.errors import AudioError, EarmarkError, require_extra

CONNECT_TIMEOUT_S = 10.0
WORKER_TIMEOUT_S = 60.0
"""How long a cluster may be without any worker, as one that scales up from nothing is at first."""
_POLL_S = 1.0


def map_on_cluster[R](scheduler: str, job: Callable[[Path], R], paths: list[Path]) -> Iterator[R | AudioError]:
    """Like `map`. Whatever goes wrong with the cluster itself is an `EarmarkError`."""
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except Exception:  # each transport has errors of its own
        raise EarmarkError(f"no Dask scheduler answers at {scheduler}") from None
    try:
        _wait_for_a_worker(client)
        _check_versions(client)
        # As a task's result the job is sent once, and can be made again if the worker that holds it dies.
        shared_job = client.submit(copy, job)
        futures = client.map(_detect, [path.absolute() for path in paths], job=shared_job, pure=False)[::-1]
        for path in paths:
            try:
                yield _result(client, futures.pop())
            except KilledWorker:
                yield AudioError(f"{path}: every worker that tried it died")
    except EarmarkError:
        raise
    except Exception as error:  # Dask hands on whatever a worker or a connection raised
        lost = client.status != "running" or isinstance(error, CancelledError)
        cause = "its scheduler no longer answers" if lost else " ".join(repr(error).split())
        raise EarmarkError(f"the Dask cluster at {scheduler} failed: {cause}") from None
    finally:
        with suppress(Exception):
            client.close(timeout=CONNECT_TIMEOUT_S)


def _detect[R](path: Path, job: Callable[[Path], R]) -> R:
    return job(path)


def _result(client: Any, future: Any) -> Any:
    while not future.done():
        try:
            future.exception(timeout=_POLL_S)  # unlike `result`, it does not raise a job's own TimeoutError
        except TimeoutError:
            _wait_for_a_worker(client)
    return future.result()


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
    except TimeoutError:
        raise EarmarkError(f"the Dask cluster has had no worker for {WORKER_TIMEOUT_S:g} s") from None


def _check_versions(client: Any) -> None:
    """Another version would fail obscurely, or give other results without a word."""

    def earmark_version() -> str:  # a local function is sent whole, so it runs where earmark is missing too
        try:
            return str(__import__("earmark").__version__)
        except ImportError:
            return "none"

    found = client.get_versions()
    machines = [found["scheduler"], *found["workers"].values()]
    _refuse_others("distributed", version("distributed"), {item["packages"]["distributed"] for item in machines})
    for versions in (client.run(earmark_version).values(), [client.run_on_scheduler(earmark_version)]):
        _refuse_others("earmark", __version__, set(versions))


def _refuse_others(package: str, own: str, theirs: set[str]) -> None:
    if others := sorted(theirs - {own}):
        raise EarmarkError(f"this is {package} {own}, and the Dask cluster has {', '.join(others)}; install the same")
