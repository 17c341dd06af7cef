from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import options
from earmark.sinks.tables import one_line

SUMMARY = "turn a model into C, an Arduino library, TensorFlow Lite or ONNX"
EXAMPLE = "--to c -o firmware/"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "model", nargs="?", default="default", metavar="MODEL", help="a model file, or a bundled model's name"
    )
    command.add_argument(
        "--to", type=str.lower, required=True, choices=("c", "arduino", "tflite", "onnx"), help="all but onnx are int8"
    )
    command.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a folder or a .zip for c and arduino; a file for onnx, and for tflite, whose C front end goes beside it",
    )
    command.add_argument("--int8", action="store_true", help="quantise the ONNX too")
    command.add_argument("--data", type=Path, help="labelled clips on which to compare int8 with the float model")
    command.add_argument("--folds", type=options.names, metavar="A,B", help="use only these folds of --data")


def run(arguments: Namespace) -> int:
    from earmark.sinks.scores import percent  # it loads ONNX Runtime, which --help does not need

    result = earmark.export(
        arguments.model,
        to=arguments.to,
        output=arguments.output,
        int8=arguments.int8,
        data=arguments.data,
        folds=arguments.folds,
    )
    is_c = arguments.to in ("c", "arduino")
    lines = [f"wrote {arguments.output}", *(f"kept {path}, which may hold your edits" for path in result.kept)]
    lines.append(f"size: {result.size_bytes / 1000:.1f} kB{' of weights and tables, without the code' if is_c else ''}")
    if result.ram_bytes:
        rest = "of state, without the stack" if is_c else "for the largest layer, without the runtime's own"
        lines.append(f"RAM: {result.ram_bytes / 1000:.1f} kB {rest}")
    lines.append(f"licence of the weights: {result.licence or 'that of the data they were trained on'}")
    if found := result.agreement:
        lines.append(
            f"agreement with the float model, in ONNX Runtime: {percent(found.same_label)} of {found.clips:,} clips; "
            f"accuracy {percent(found.exported_accuracy)} against {percent(found.float_accuracy)}"
        )
    print("\n".join(map(one_line, lines)))
    return 0
