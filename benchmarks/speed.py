"""earmark beside the paper's stack and YAMNet, in one run on the same cores. Needs `make peers`."""

import sys
from pathlib import Path

import earmark
from benchmarks.inputs import EARMARK, clip_folder, recording
from benchmarks.timing import median_s, run, save
from earmark.api.classify import classify_files

PEERS = (".venv-peers/bin/python", "-m", "benchmarks.peers")


def with_ratios(ours_s: float, **peers_s: float) -> dict:
    ratios = {f"times_{name.removesuffix('_s')}": round(seconds / ours_s, 1) for name, seconds in peers_s.items()}
    return {"earmark_s": ours_s, **peers_s, **ratios}


def main(data: Path) -> None:
    model, long, folder = earmark.load(), recording(data, 10), clip_folder(data, 1000)
    clips = sorted(folder.iterdir())
    clip = max(clips[:50], key=lambda path: path.stat().st_size)
    peers_s = {f"{name}_s": float(run(*PEERS, name, data, long)) for name in ("paper", "yamnet")}
    figures = {
        "10 minutes to scores": with_ratios(median_s(lambda: model.timeline(long), 9), **peers_s),
        "10 minutes to events": with_ratios(median_s(lambda: list(model.detect(long)), 9), **peers_s),
        "one clip, cold": with_ratios(
            median_s(lambda: run(EARMARK, "classify", clip), 5),
            paper_s=median_s(lambda: run(*PEERS, "paper-once", data, clip), 2),
        ),
        "1,000 clips": with_ratios(
            median_s(lambda: list(classify_files(model, clips, None))),
            yamnet_s=float(run(*PEERS, "yamnet", data, folder)),
        ),
    }
    save("speed", figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
