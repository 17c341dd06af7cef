"""The monitor's settings file. Every fault in it is named before anything starts."""

import tomllib
from pathlib import Path
from typing import Any

from earmark import limits
from earmark.audio.live.sources import connector
from earmark.audio.live.tls import trusting
from earmark.errors import EarmarkError, require_extra
from earmark.model.model import Model, load
from earmark.model.options import DetectOptions
from earmark.model.registry import bundled_names
from earmark.monitoring.plan import ClipPlan, ListeningPlan, PagePlan, SourcePlan
from earmark.monitoring.toml_table import Table
from earmark.sinks.mqtt.address import BrokerAddress, parse_broker

MAX_SOURCES = 128
_MAX_FILE_BYTES = 2**20
_MAX_DAYS = 36_500
_RULE_KEYS = ("threshold", "off_delay_s")
_DETECTION_KEYS = ("labels", *_RULE_KEYS, "classes", "calibration_db")


def read_settings(path: Path) -> ListeningPlan:
    top = Table(_parse(path), path)
    top.allow("model", "store", "keep_days", *_DETECTION_KEYS, "sources", "mqtt", "clips", "page")
    model, model_name = _model(top)
    store = top.path("store") or path.with_suffix(".db")
    keep_days = top.number("keep_days", 0.001, _MAX_DAYS)
    sources = _sources(top, model)
    broker, discovery_prefix = _mqtt(top)
    clips, page = _clips(top, store), _page(top)
    if top.faults or not model:
        raise EarmarkError("\n".join(dict.fromkeys(top.faults)))
    return ListeningPlan(model, model_name, sources, True, store, keep_days, clips, broker, discovery_prefix, page)


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise EarmarkError(f"{path}: too large for a settings file")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise EarmarkError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise EarmarkError(f"{path}: not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise EarmarkError(f"{path}: not valid TOML: {error}") from None


def _model(top: Table) -> tuple[Model | None, str]:
    name = top.text("model") or "default"
    with top.blaming("model"):
        return load(name if name in bundled_names() else top.path("model") or name), Path(name).name
    return None, name


def _sources(top: Table, model: Model | None) -> list[SourcePlan]:
    tables, sources = top.table("sources"), []
    if not 1 <= len(tables.names()) <= MAX_SOURCES:
        top.fault(
            "sources", f"there must be 1 to {MAX_SOURCES}, each headed [sources.NAME], with a url or a microphone"
        )
        return []
    for name in tables.names():
        table = tables.table(name).allow("url", "microphone", "ca_file", "channel", "sample_rate", *_DETECTION_KEYS)
        channel = table.number("channel", 1, limits.MAX_CHANNELS, whole=True)
        sample_rate = table.number("sample_rate", limits.MIN_SAMPLE_RATE_HZ, limits.MAX_SAMPLE_RATE_HZ, whole=True)
        options, off_delays_s = _detection(top, table, model)
        url, microphone, ca_file = table.text("url"), table.text("microphone"), _ca_file(table)
        if not name.strip() or len(name) > 100:
            tables.fault(name[:100], "a source's name must have 1 to 100 characters")
        elif ("url" in table) == ("microphone" in table):
            tables.fault(name, "needs either a url or a microphone")
        elif url and "://" not in url and url != "-":
            table.fault("url", "must begin with its scheme, such as rtsp")
        elif microphone and "://" in microphone:
            table.fault("microphone", "is an address; give it as the url")
        elif url or microphone:
            with table.blaming("url" if url else "microphone"):
                connect = connector(
                    url or (None if microphone == "default" else microphone), sample_rate, channel, ca_file
                )
                sources.append(SourcePlan(name, connect, options, channel, off_delays_s))
    return sources


def _detection(top: Table, own: Table, model: Model | None) -> tuple[DetectOptions, dict[str, float]]:
    """A source's own settings go before the file's, and within each a class's go before those for every class."""
    labels, calibration_db = None, 0.0
    by_label: dict[str, dict[str, float]] = {key: {} for key in _RULE_KEYS}
    for table in (top, own):
        if (names := table.texts("labels")) and model:
            labels = [label for name in names for label in _labels(table, "labels", name, model)]
        if (given_db := table.number("calibration_db", -300, 300)) is not None:
            calibration_db = float(given_db)
        classes = table.table("classes")
        scopes = [(table, model.labels if model else [])]
        scopes += [
            (classes.table(name).allow(*_RULE_KEYS), _labels(classes, name, name, model)) for name in classes.names()
        ]
        for scope, scope_labels in scopes:
            for key, low, high in (("threshold", 0.001, 1), ("off_delay_s", 0, 86_400)):
                if (value := scope.number(key, low, high)) is not None:
                    by_label[key] |= dict.fromkeys(scope_labels, float(value))
    return DetectOptions(by_label["threshold"] or None, labels, calibration_db), by_label["off_delay_s"]


def _labels(table: Table, key: str, name: str, model: Model | None) -> list[str]:
    with table.blaming(key):
        return [model.spec.find_label(name)] if model else []
    return []


def _ca_file(table: Table) -> Path | None:
    with table.blaming("ca_file"):
        if ca_file := table.path("ca_file"):
            trusting(ca_file)
        return ca_file
    return None


def _mqtt(top: Table) -> tuple[BrokerAddress | None, str | None]:
    table = top.table("mqtt").allow("url", "password", "ca_file", "discovery", "discovery_prefix")
    url, password, ca_file = table.text("url"), table.text("password"), _ca_file(table)
    discovery, prefix = table.flag("discovery", True), (table.text("discovery_prefix") or "homeassistant").strip("/")
    if not prefix or set(prefix) & set("+#"):
        table.fault("discovery_prefix", "must be a topic, with no + or #")
    if "mqtt" in top and "url" not in table:
        top.fault("mqtt", "needs a url")
    with table.blaming("url"):
        broker = parse_broker(url, ca_file, password) if url else None
        if broker and password and not broker.user:
            table.fault("password", "needs a user name in the url, before an @")
        return broker, prefix if discovery else None
    return None, None


def _clips(top: Table, store: Path) -> ClipPlan | None:
    ranges = {
        "before_s": (0, 30),
        "after_s": (0, 30),
        "max_length_s": (1, 60),
        "keep_days": (0.001, _MAX_DAYS),
        "max_mb": (0.001, 10**7),
    }
    table = top.table("clips").allow("folder", *ranges)
    given = {key: value for key, (low, high) in ranges.items() if (value := table.number(key, low, high)) is not None}
    clips = ClipPlan(table.path("folder") or store.parent / f"{store.stem}-clips", **given)
    if clips.before_s >= clips.max_length_s:
        table.fault("max_length_s", "must be more than before_s")
    if clips.folder.is_file():
        table.fault("folder", "is a file")
    return clips if "clips" in top else None


def _page(top: Table) -> PagePlan | None:
    table = top.table("page").allow("enabled", "host", "port", "password")
    given = {
        "host": table.text("host"),
        "port": table.number("port", 0, 65_535, whole=True),
        "password": table.text("password"),
    }
    page = PagePlan(**{key: value for key, value in given.items() if value is not None})
    if not table.flag("enabled", True):
        return None
    with top.blaming("page"):
        require_extra("review", "flask", "waitress")
        from earmark.reviewing.guard import is_loopback

        if "password" not in table and not is_loopback(page.host):
            table.fault("password", "is needed, since other machines could reach the page at that host")
    return page
