from argparse import ArgumentParser, Namespace
from pathlib import Path

import earmark
from earmark.cli import live, options
from earmark.sinks.tables import table_text

SUMMARY = "tell of events as they happen"
EXAMPLE = "rtsp://camera.local/stream --mqtt mqtt://broker.local"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a microphone's name or number, a stream URL, or - for WAV or raw 16-bit mono samples on standard input "
        "(default: the default microphone)",
    )
    command.add_argument(
        "--name", help="what to call the source in events and the store (default: its scheme, host and port)"
    )
    command.add_argument(
        "--rate",
        type=options.whole_number(1),
        metavar="HZ",
        help="the sample rate of raw samples, or to ask of the microphone",
    )
    options.add_channel(command)
    command.add_argument(
        "--ca-file", type=Path, metavar="FILE", help="trust this certificate for the stream, such as the camera's own"
    )
    options.add_event_options(command)
    live.add_output(command)
    command.add_argument("--store", type=Path, metavar="FILE.db", help="keep events and levels here too")
    command.add_argument(
        "--mqtt",
        metavar="URL",
        help="publish to mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]; the password may be in EARMARK_MQTT_PASSWORD",
    )
    command.add_argument("--mqtt-ca-file", type=Path, metavar="FILE", help="trust this certificate for the broker")
    command.add_argument("--list-devices", action="store_true", help="list the microphones and stop")


def run(arguments: Namespace) -> int:
    if arguments.list_devices:
        print(table_text([("number", "microphone", "through"), *earmark.microphones()]), end="")
        return 0
    same = "model name channel threshold labels calibration_db ca_file store mqtt mqtt_ca_file"
    given = {name: getattr(arguments, name) for name in same.split()}
    return live.print_notices(
        arguments, lambda: earmark.listen(arguments.source, sample_rate=arguments.rate, **given), named=False
    )
