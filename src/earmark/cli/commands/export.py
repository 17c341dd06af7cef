from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.api.export import agreement, prepare, write
from earmark.cli import options
from earmark.cli.results import check_output
from earmark.data.layouts import files_of, read_data_set
from earmark.errors import EarmarkError
from earmark.model.registry import model_path
from earmark.sinks.scores import percent
from earmark.sinks.tables import one_line

SUMMARY = "turn a model into C, TensorFlow Lite or ONNX"
EXAMPLE = "--to c -o firmware/"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument("model", nargs="?", default="default", metavar="MODEL", help="default: the bundled model")
    command.add_argument(
        "--to", type=str.lower, required=True, choices=("c", "tflite", "onnx"), help="c and tflite are int8"
    )
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PATH",
        help="a folder for c; a file for onnx, and for tflite, whose C front end goes beside it",
    )
    command.add_argument("--int8", action="store_true", help="quantise the ONNX too")
    command.add_argument("--data", type=Path, help="labelled clips on which to compare int8 with the float model")
    command.add_argument("--folds", type=options.names, metavar="A,B", help="use only these folds of --data")


def run(arguments: Namespace) -> int:
    if arguments.folds and not arguments.data:
        raise EarmarkError("--folds chooses among the clips of --data, which is missing")
    file, is_c = earmark.load(arguments.model).file, arguments.to == "c"
    export = prepare(file, arguments.to, arguments.output, int8=arguments.int8)
    inputs = [model_path(arguments.model), *(files_of(arguments.data) if arguments.data else [])]
    for path in export.files:
        check_output(path, inputs)
    lines = [f"size: {export.size_bytes / 1000:.1f} kB{' of weights and tables, without the code' if is_c else ''}"]
    if export.ram_bytes:
        rest = "of state, without the stack" if is_c else "for the largest layer, without the runtime's own"
        lines.append(f"RAM: {export.ram_bytes / 1000:.1f} kB {rest}")
    lines.append(f"licence of the weights: {file.spec.licence or 'that of the data they were trained on'}")
    if arguments.data:
        found = agreement(file, export, read_data_set(arguments.data), arguments.folds)
        lines.append(
            f"agreement with the float model, in ONNX Runtime: {percent(found.same_label)} of {found.clips:,} clips; "
            f"accuracy {percent(found.exported_accuracy)} against {percent(found.float_accuracy)}"
        )
    write(export)
    print("\n".join(map(one_line, [f"wrote {arguments.output}", *lines])))
    return 0
