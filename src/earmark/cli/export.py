from argparse import Namespace

import earmark
from earmark.cli.results import check_output
from earmark.data.layouts import files_of, read_data_set
from earmark.errors import EarmarkError
from earmark.jobs.export import agreement, prepare, write
from earmark.model.file import model_path
from earmark.output.scores import percent
from earmark.output.tables import one_line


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
