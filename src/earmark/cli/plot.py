from argparse import Namespace

from earmark.cli.messages import report
from earmark.cli.results import check_output
from earmark.frontend import PAPER_FRONT_END
from earmark.jobs.plot import choose_sounds, plot
from earmark.model.file import model_path, read_model_file


def run(arguments: Namespace) -> int:
    sounds = choose_sounds(arguments.paths, per_class=arguments.per_class)
    check_output(arguments.output, [model_path(arguments.model), *(path for _, path in sounds)])
    front_end = PAPER_FRONT_END if arguments.paper else read_model_file(arguments.model).spec.front_end
    faults = plot(sounds, front_end, arguments.channel, arguments.output)
    for fault in faults:
        report(fault)
    if len(faults) < len(sounds):
        report(f"wrote {arguments.output}")
    return int(bool(faults))
