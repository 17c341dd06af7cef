from argparse import ArgumentParser, Namespace
from dataclasses import asdict, astuple, replace

import earmark
from earmark.cli import options
from earmark.cli.results import check_text_output, choose_format, open_output, write_summary
from earmark.model.registry import model_path
from earmark.sinks.tables import table_text, write_rows

_TOTALS = ("parameters", "macs", "paper_macs")

SUMMARY = "show what a network costs, layer by layer"
EXAMPLE = "paper"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "network", metavar="NAME|MODEL", help=f"{options.ARCHITECTURES}; a model file; or a bundled model"
    )
    command.add_argument(
        "--against", metavar="NAME|MODEL", help="compare the totals with these (default: sbcnn for paper, else paper)"
    )
    options.add_output(command, options.ROW_FORMATS)


def run(arguments: Namespace) -> int:
    check_text_output(arguments.output, [model_path(name) for name in (arguments.network, arguments.against) if name])
    cost = earmark.inspect(arguments.network)
    other = earmark.inspect(arguments.against or ("sbcnn" if cost.architecture == "paper" else "paper"))
    columns = list(asdict(cost.layers[0]))
    total = replace(cost.layers[0], layer="total", output="", **{name: getattr(cost, name) for name in columns[2:]})
    format_name = choose_format(arguments.format, arguments.output)
    if format_name in ("csv", "tsv", "jsonl"):
        with open_output(arguments.output) as output:
            write_rows(output, format_name, columns, map(asdict, [*cost.layers, total]))
        return 0
    changes = {name: getattr(cost, name) / getattr(other, name) - 1 for name in _TOTALS}
    rows = [
        [f"{cell:,}" if isinstance(cell, int) else cell for cell in astuple(layer)] for layer in (*cost.layers, total)
    ]
    rows.append([f"against {other.architecture}", "", *(f"{change:+.2%}" for change in changes.values()), ""])
    text = (
        f"{cost.architecture}, for {cost.patch_s} s of audio; outputs are frequency x time x channels\n\n"
        f"{table_text([columns, *rows])}\n"
        "paper_macs leaves out the channels, as the paper does. The total of activation_bytes is the largest layer's.\n"
    )
    write_summary(
        arguments.output,
        format_name,
        text,
        {**asdict(cost), "against": {"architecture": other.architecture, **changes}},
    )
    return 0
