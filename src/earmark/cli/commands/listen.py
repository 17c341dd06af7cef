import json
import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from datetime import datetime, timedelta

import earmark
from earmark.audio.live import microphones, open_source
from earmark.cli import options
from earmark.model.options import DetectOptions
from earmark.monitoring.listener import Listener, News
from earmark.redact import shown_address
from earmark.sinks.events import event_row
from earmark.sinks.tables import one_line, table_text

_CLEAR_LINE = "\r\x1b[K"
_BAR_CELLS = 10
_DRIFT_ALLOWED = timedelta(seconds=0.5)

SUMMARY = "tell of events as they happen"
EXAMPLE = "rtsp://camera.local/stream --mqtt mqtt://broker.local"


def add_arguments(command: ArgumentParser) -> None:
    command.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a microphone's name or number, a stream URL, or - for 16-bit mono PCM on standard input "
        "(default: the default microphone)",
    )
    command.add_argument(
        "--rate",
        type=options.whole_number(1),
        metavar="HZ",
        help="the sample rate of standard input, or to ask of the microphone",
    )
    options.add_channel(command)
    options.add_event_options(command)
    command.add_argument(
        "--format", choices=("display", "jsonl"), help="default: a live display on a terminal, else jsonl"
    )
    command.add_argument(
        "--mqtt",
        metavar="URL",
        help="publish to mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]; the password may be in EARMARK_MQTT_PASSWORD",
    )
    command.add_argument("--list-devices", action="store_true", help="list the microphones and stop")


def run(arguments: Namespace) -> int:
    if arguments.list_devices:
        print(table_text([("number", "microphone"), *microphones()]), end="")
        return 0
    model = earmark.load(arguments.model)
    listener = Listener(
        model, DetectOptions(arguments.threshold, arguments.labels, arguments.calibration_db), arguments.channel
    )
    source = open_source(arguments.source, arguments.rate, arguments.channel)
    displayed = arguments.format == "display" or (arguments.format is None and sys.stdout.isatty())
    name = shown_address(arguments.source) if "://" in (arguments.source or "") else arguments.source or "microphone"
    with ExitStack() as stack:
        publisher = None
        if arguments.mqtt:
            from earmark.sinks.mqtt import Publisher  # an extra

            publisher = Publisher(arguments.mqtt, model.labels)
            stack.callback(publisher.close)
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: setattr(listener, "stopping", True)))
        began = datetime.now().astimezone()
        for batch in listener.run(source):
            if batch:
                # A sound card's clock drifts by seconds a day, so the zero of its time is kept in step with the wall's.
                zero = datetime.now().astimezone() - timedelta(seconds=listener.position_s)
                began = began.astimezone(zero.tzinfo) if abs(zero - began) < _DRIFT_ALLOWED else zero
            for news in batch:
                row = {"state": news.state, **event_row(name, news.event, began)}
                if news.state == "start":
                    row.update(offset=None, offset_time=None)
                print(_display_line(news, began) if displayed else json.dumps(row), flush=True)
                if publisher:
                    publisher.publish(row)
            if displayed:
                print(_meter(listener.scores), end="", flush=True)
    return 0


def _display_line(news: News, began: datetime) -> str:
    event = news.event
    clock = began + timedelta(seconds=event.onset if news.state == "start" else event.offset)
    ending = f"ended after {event.offset - event.onset:.1f} s, score {event.score:.2f}, peak {event.peak_db:.0f} dB"
    return f"{_CLEAR_LINE}{clock:%H:%M:%S}  {one_line(event.label)} {'started' if news.state == 'start' else ending}"


def _meter(scores: dict[str, float]) -> str:
    """The three highest scores, on a line that is drawn again and again."""
    highest = sorted(scores.items(), key=lambda pair: -pair[1])[:3]
    bars = "  ".join(
        f"[{'#' * round(score * _BAR_CELLS):<{_BAR_CELLS}}] {one_line(label):<16}" for label, score in highest
    )
    return _CLEAR_LINE + bars[: shutil.get_terminal_size().columns - 1]
