import os
from collections.abc import Iterable
from pathlib import Path

from earmark.audio.live.microphone import list_microphones
from earmark.audio.live.sources import connector, source_name
from earmark.errors import EarmarkError
from earmark.model.model import Model, load
from earmark.model.options import DetectOptions, Threshold
from earmark.monitoring.listener import Listener
from earmark.monitoring.plan import ListeningPlan, SourcePlan
from earmark.sinks.mqtt.address import parse_broker


def listen(
    source: str | int | None = None,
    *,
    model: Model | str | os.PathLike[str] = "default",
    name: str | None = None,
    sample_rate: int | None = None,
    channel: int | None = None,
    threshold: Threshold = None,
    labels: Iterable[str] | None = None,
    calibration_db: float = 0.0,
    ca_file: str | os.PathLike[str] | None = None,
    store: str | os.PathLike[str] | None = None,
    mqtt: str | None = None,
    mqtt_ca_file: str | os.PathLike[str] | None = None,
) -> Listener:
    """Start listening to one source, and return a `Listener` that yields each event's start and end.

    Args:
        source: A microphone's name or number, a stream's address, or `-` for WAV or raw 16-bit mono samples on
            standard input. None is the default microphone.
        name: The source's name in notices, the store and MQTT. An address is otherwise named by its scheme, host and
            port.
        sample_rate: That of raw samples, or the one to ask of a microphone.
        channel: The only channel to use, counted from 1.
        threshold, labels, calibration_db: As for `Model.detect`.
        ca_file: The certificates to trust for the stream, such as a camera's own, in place of the system's.
        store: A store that keeps the events, the levels and the time that was heard.
        mqtt: A broker to publish to, as `mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]`.
        mqtt_ca_file: The certificates to trust for the broker.

    A wrong argument, or a broker that refuses, raises here. A first connection to the source that fails raises
    `AudioError` from the iteration; later ones are tried for ever.
    """
    if not isinstance(source, str | int | None):
        raise EarmarkError(
            "listen takes a microphone, an address or '-'; use detect for files, Model.stream for arrays"
        )
    if channel is not None and (not isinstance(channel, int) or channel < 1):
        raise EarmarkError(f"the channel is {channel!r}; channels are counted from 1")
    if name is not None and not name.strip():
        raise EarmarkError("the source's name is empty")
    if mqtt_ca_file and not mqtt:
        raise EarmarkError("there is a CA file for a broker, but no broker's address")
    address = None if source is None else str(source)
    loaded = model if isinstance(model, Model) else load(model)
    options = DetectOptions(threshold, labels, calibration_db)
    options.rules(loaded.file)  # refuses an unknown class
    connect = connector(address, sample_rate, channel, _path(ca_file))
    plan = ListeningPlan(
        loaded,
        loaded.file.content_hash[:12] if isinstance(model, Model) else Path(model).name,
        [SourcePlan(name or source_name(address), connect, options, channel)],
        store=_path(store),
        broker=parse_broker(mqtt, _path(mqtt_ca_file)) if mqtt else None,
    )
    return Listener(plan)


def microphones() -> list[tuple[int, str, str]]:
    """The number, name and host API of each microphone."""
    return list_microphones()


def _path(path: str | os.PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path)
