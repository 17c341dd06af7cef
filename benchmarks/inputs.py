"""Audio to time things on, made once from real clips and kept under runs/."""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

from earmark.data.generated import RATE_HZ
from earmark.data.published import read_urbansound8k
from earmark.fitting.soundscapes import samples_of
from tests.sounds import encode, pcm

FOLDER = Path("runs/inputs")
EARMARK = Path(sys.executable).with_name("earmark")
_CODECS = {"mp3": "libmp3lame", "m4a": "aac", "opus": "libopus", "flac": "flac"}
_PIECE_MINUTES = 10


def recording(data: Path, minutes: int, rate_hz: int = 44_100, channels: int = 1, suffix: str = "wav") -> Path:
    """Clips of fold 10 end to end, so that something is always sounding. Past ten minutes it repeats."""
    path = FOLDER / f"{minutes}min-{rate_hz}hz-{channels}ch.{suffix}"
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    clips = [clip for clip in read_urbansound8k(data / "UrbanSound8K").clips if clip.fold == "10"][::4]
    piece = np.resize(np.concatenate(list(map(samples_of, clips))), min(minutes, _PIECE_MINUTES) * 60 * RATE_HZ)
    piece, repeats = soxr.resample(piece, RATE_HZ, rate_hz), max(1, minutes // _PIECE_MINUTES)
    partial = path.with_name(f"partial.{suffix}")
    if suffix == "wav":
        block = np.stack([np.roll(pcm(piece), 40 * channel) for channel in range(channels)], axis=1)
        with soundfile.SoundFile(partial, "w", rate_hz, channels, "PCM_16") as file:
            for _ in range(repeats):
                file.write(block)
    else:
        _repeat_packets(encode(FOLDER / f"piece.{suffix}", piece, _CODECS[suffix], rate_hz), partial, repeats)
    return partial.rename(path)


def _repeat_packets(piece: Path, target: Path, repeats: int) -> None:
    """Encoding an hour would take longer than all the measurements."""
    import av

    with av.open(str(target), "w") as output:
        stream, shift = None, 0
        for _ in range(repeats):
            with av.open(str(piece)) as source:
                stream = stream or output.add_stream_from_template(source.streams.audio[0])
                for packet in source.demux(audio=0):
                    if packet.size:
                        packet.pts = packet.dts = shift
                        shift += packet.duration
                        packet.stream = stream
                        output.mux(packet)


def linked(name: str, sources: list[Path], count: int) -> Path:
    """A folder of `count` links to `sources`."""
    folder = FOLDER / f"{count}-{name}"
    if not folder.exists():
        folder.mkdir(parents=True)
        for number, source in zip(range(count), itertools.cycle(sources), strict=False):
            os.symlink(source.resolve(), folder / f"{number:05}.wav")
    return folder


def clip_folder(data: Path, count: int) -> Path:
    clips = read_urbansound8k(data / "UrbanSound8K").clips
    return linked("clips", [clip.path for fold in ("10", "1", "2") for clip in clips if clip.fold == fold], count)
