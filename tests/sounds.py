"""Generated audio for the tests."""

import av
import numpy as np
import soundfile

from earmark.model.spec import Spec
from scripts import make_scene

RATE_HZ = make_scene.RATE_HZ


def siren(duration_s=4.0):
    rng = np.random.default_rng(0)
    samples = 0.3 * make_scene.siren(duration_s, rng)[: int(duration_s * RATE_HZ)]
    return (samples + 0.002 * rng.standard_normal(len(samples))).astype(np.float32)


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).round().astype("<i2")


def example(kind, rng, rate_hz=16_000):
    """One of three kinds of sound that any network can tell apart, never twice the same."""
    time_s = np.arange(int(rng.uniform(0.8, 3.5) * rate_hz)) / rate_hz
    noise = rng.standard_normal(len(time_s))
    sound = {
        "beeps": np.sin(2 * np.pi * rng.uniform(2500, 3500) * time_s) * (time_s * rng.uniform(4, 6) % 1 < 0.5),
        "knocks": noise * np.exp(-25 * (time_s * rng.uniform(2, 3) % 1)),
        "warble": np.sin(2 * np.pi * rng.uniform(500, 700) * time_s + 40 * np.sin(rng.uniform(18, 25) * time_s)),
    }[kind]
    return 0.2 * sound + 0.002 * noise


def recording(kinds, seed=0, rate_hz=16_000):
    """An example of each of `kinds` in faint noise, one every eight seconds, and when each starts and ends."""
    rng, spans = np.random.default_rng([7, seed]), []
    samples = 0.003 * rng.standard_normal(8 * len(kinds) * rate_hz)
    for number, kind in enumerate(kinds):
        sound, onset_s = example(kind, rng, rate_hz), 8 * number + 3
        samples[onset_s * rate_hz :][: len(sound)] += sound
        spans.append((onset_s, round(onset_s + len(sound) / rate_hz, 2)))
    return samples, spans


def write_class_folders(root, clips_per_class=10):
    rng = np.random.default_rng(0)
    for kind in ("beeps", "knocks", "warble"):
        (root / kind).mkdir(parents=True)
        for number in range(clips_per_class):
            soundfile.write(root / kind / f"{kind}{number}.wav", example(kind, rng), 16_000)
    return root


def encode(target, samples, codec, rate_hz=RATE_HZ, bit_rate=96_000, **options):
    """Write mono samples through FFmpeg."""
    with av.open(str(target), "w", **options) as container:
        stream = container.add_stream(codec, rate=48_000 if "opus" in codec else rate_hz, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        for at in range(0, len(samples), 2**16):
            frame = av.AudioFrame.from_ndarray(np.float32(samples[None, at : at + 2**16]), "flt", "mono")
            frame.rate, frame.pts = rate_hz, at
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return target


def untrained_model(name, class_count, patches):
    """One of the paper's networks with random weights, ready to export."""
    import torch

    from earmark.training.architectures import ARCHITECTURES
    from earmark.training.to_onnx import package

    torch.manual_seed(0)
    architecture = ARCHITECTURES[name]
    network = architecture.build(class_count)
    for parameter in network.parameters():
        parameter.data += 0.002 * torch.randn_like(parameter)  # a bias of all zeros would be left out of the graph
    network.layers[-1].weight.data *= 8  # so that its scores are far from even
    labels = [f"class {number}" for number in range(class_count)]
    return package(network, Spec(name, labels, architecture.front_end, architecture.windowing), patches)
