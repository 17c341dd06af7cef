"""Timing and saving. The peers' environment imports this too, so it uses the standard library alone."""

import json
import os
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path


def median_s(job: Callable[[], object], repeats: int = 3, *, warm_up: bool = True) -> float:
    if warm_up:
        job()
    times_s = []
    for _ in range(repeats):
        start_s = time.perf_counter()
        job()
        times_s.append(time.perf_counter() - start_s)
    return round(statistics.median(times_s), 5)


def run(*command: object, **options) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def save(name: str, figures: dict) -> None:
    info = Path("/proc/cpuinfo").read_text()
    model, flags = (re.search(rf"{key}\s*: (.*)", info) for key in ("model name", "flags"))
    vectors = [flag for flag in ("avx2", "avx512f") if flags and flag in flags[1].split()]
    hardware = f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {' '.join(vectors)}"
    text = json.dumps({"hardware": hardware, **figures}, indent=1)
    Path(f"results/{name}.json").write_text(text + "\n")
    print(text)
