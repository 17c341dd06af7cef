"""Opening model files of format 1, which kept the encoder and the head in one ONNX graph.

The base install has no ONNX editor, so the graph is cut in protobuf's wire format. The field numbers are onnx.proto's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import ModelError
from earmark.model.head import identity_head
from earmark.model.rules import NEVER_FAINT_DBFS

Arrays = dict[str, NDArray[Any]]
_Message = list[tuple[int, bytes]]
"""Each field's tag and content."""

_VARINT, _FIXED_64, _SIZED, _FIXED_32 = 0, 1, 2, 5
_MODEL_GRAPH = 7 << 3 | _SIZED
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO = (number << 3 | _SIZED for number in (1, 5, 12, 13))
_NODE_INPUT, _NODE_OUTPUT, _TENSOR_NAME, _VALUE_NAME = (number << 3 | _SIZED for number in (1, 2, 8, 1))

_GAP_STEPS, _HOLD_RATIO = 3, 0.35  # format 1 had these for every class


def from_format_1(old: dict[str, Any], network: bytes, weights: Arrays) -> tuple[dict[str, Any], bytes, Arrays]:
    """Return the settings, the encoder and the head's arrays as format 2 stores them."""
    settings, windowing = dict(old), dict(old["windowing"])
    per_class = [settings.pop(name) for name in ("thresholds", "event_thresholds", "event_steps", "faint_dbfs")]
    step_s = windowing["step_frames"] * old["front_end"]["hop_samples"] / old["front_end"]["sample_rate"]
    embedding_frames = windowing.pop("moment_frames", 0)
    settings["windowing"] = windowing | {"embedding_frames": embedding_frames or windowing["window_frames"]}
    settings["rules"] = [
        {
            "clip_threshold": clip_threshold,
            "event_threshold": event_threshold,
            "min_length_s": round(steps * step_s, 3),
            "gap_s": round(_GAP_STEPS * step_s, 3),
            "hold_ratio": _HOLD_RATIO,
            "faint_dbfs": faint_dbfs if embedding_frames else NEVER_FAINT_DBFS,
        }
        for clip_threshold, event_threshold, steps, faint_dbfs in zip(*per_class, strict=True)
    ]
    if embedding_frames:
        settings["head"], arrays = {"activation": "sigmoid", "pooling": "loudness"}, _compact_head(weights)
    else:
        settings["head"], arrays = (
            {"activation": "softmax", "pooling": "mean"},
            identity_head(len(old["labels"])).arrays(),
        )
    encoder, names = _cut(network, before=b"moment_logits" if embedding_frames else None)
    ranges = old.get("activation_ranges", {})
    settings["activation_ranges"] = {new: ranges[name] for name, new in names.items() if name in ranges}
    return settings, encoder, arrays


def _compact_head(weights: Arrays) -> Arrays:
    if not weights:
        raise ModelError("damaged: its weights are missing")
    mean, maximum, frame = (weights[f"{name}_head.weight"][:, :, 0, 0] for name in ("mean", "max", "moment"))
    return {
        "window_weights": np.concatenate([mean, maximum], axis=1),
        "window_bias": weights["mean_head.bias"] + weights["max_head.bias"],
        "frame_weights": frame,
        "frame_bias": weights["moment_head.bias"],
    }


def _cut(network: bytes, before: bytes | None) -> tuple[bytes, dict[str, str]]:
    """End the graph at the input of the node that makes `before`, or else at `logits`, and call that `embeddings`.

    Also returns the new name of each tensor that is left.
    """
    model = _parse(network)
    graph = _parse(_values(model, _MODEL_GRAPH)[0])
    nodes = {_values(node, _NODE_OUTPUT)[0]: node for node in map(_parse, _values(graph, _GRAPH_NODE))}
    end = _values(nodes[before], _NODE_INPUT)[0] if before else b"logits"
    needed = {end}
    for name, node in reversed(nodes.items()):  # ONNX lists nodes in running order
        if needed.intersection(_values(node, _NODE_OUTPUT)):
            needed.update([name, *_values(node, _NODE_INPUT)])
    nodes[end] = [(tag, b"embeddings" if tag == _NODE_OUTPUT else content) for tag, content in nodes[end]]
    kept = [(_GRAPH_NODE, _serialise(node)) for name, node in nodes.items() if name in needed]
    kept += [
        (tag, content)
        for tag, content in graph
        if tag not in (_GRAPH_NODE, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO)
        and (tag != _GRAPH_INITIALIZER or _values(_parse(content), _TENSOR_NAME)[0] in needed)
    ]
    described = map(_parse, _values(graph, _GRAPH_OUTPUT) + _values(graph, _GRAPH_VALUE_INFO))
    output = next((value for value in described if _values(value, _VALUE_NAME) == [end]), [(_VALUE_NAME, end)])
    kept.append(
        (_GRAPH_OUTPUT, _serialise([(tag, b"embeddings" if tag == _VALUE_NAME else part) for tag, part in output]))
    )
    encoder = _serialise([(tag, _serialise(kept) if tag == _MODEL_GRAPH else content) for tag, content in model])
    return encoder, {name.decode(): "embeddings" if name == end else name.decode() for name in nodes if name in needed}


def _values(message: _Message, wanted_tag: int) -> list[bytes]:
    return [content for tag, content in message if tag == wanted_tag]


def _parse(content: bytes) -> _Message:
    message, at = [], 0
    while at < len(content):
        tag, start = _read_varint(content, at)
        if tag & 7 == _SIZED:
            size, start = _read_varint(content, start)
            at = start + size
        else:
            at = (
                _read_varint(content, start)[1] if tag & 7 == _VARINT else start + {_FIXED_64: 8, _FIXED_32: 4}[tag & 7]
            )
        message.append((tag, content[start:at]))
    return message


def _serialise(message: _Message) -> bytes:
    return b"".join(
        _varint(tag) + (_varint(len(content)) if tag & 7 == _SIZED else b"") + content for tag, content in message
    )


def _read_varint(content: bytes, start: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(content[start : start + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, start + place + 1
    raise ValueError("not a protobuf number")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
