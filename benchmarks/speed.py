"""earmark beside YAMNet, EfficientAT, the paper's stack and release 0.1.1, in one run. Needs `make peers`."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.inputs import EARMARK, clip_folder, recording
from benchmarks.timing import median_s, run, save

PAPER_STACK = (".venv-peers/bin/python", "-m", "benchmarks.paper_stack")
ONE_CORE = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
_RELEASE_COMMIT = "ca84c96"
_MODELS = ("default", "everyday", "yamnet", "mn04")


def with_ratios(seconds: dict[str, float]) -> dict:
    ratios = {name: round(value / seconds["default"], 1) for name, value in seconds.items() if name != "default"}
    return {"seconds": seconds, "default_is_faster_by": ratios}


def main(data: Path, release: Path) -> None:
    run("git", "archive", "-o", release / "source.tar", _RELEASE_COMMIT, "src")
    run("tar", "xf", "source.tar", cwd=release)
    folder, figures = clip_folder(data, 1000), {}
    for cores, prefix in (("one core", ONE_CORE), ("all cores", ())):
        timed = (*prefix, sys.executable, "-m", "benchmarks.peers")
        for rate_hz in (44_100, 48_000):
            path = recording(data, 10, rate_hz)
            seconds = {name: float(run(*timed, name, data, path)) for name in _MODELS}
            seconds["0.1.1"] = float(
                run(*timed, "default", data, path, env=os.environ | {"PYTHONPATH": release / "src"})
            )
            if rate_hz == 44_100:
                seconds["paper"] = float(run(*prefix, *PAPER_STACK, "warm", path))
            figures[f"10 minutes at {rate_hz} Hz, {cores}"] = with_ratios(seconds)
        figures[f"1,000 clips, {cores}"] = with_ratios(
            {name: float(run(*timed, name, data, folder)) for name in _MODELS}
        )
    clip = max(sorted(folder.iterdir())[:50], key=lambda path: path.stat().st_size)
    cold = {
        "default": median_s(lambda: run(EARMARK, "classify", clip), 5),
        "paper": median_s(lambda: run(*PAPER_STACK, "once", clip), 2),
    }
    save("speed", figures | {"one clip, cold": with_ratios(cold)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
