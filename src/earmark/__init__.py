"""Recognise environmental sounds with a small CNN.

>>> import earmark, numpy
>>> earmark.load().classify(numpy.zeros(16_000), sample_rate=16_000).label
'other'
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from earmark.errors import AudioError, DataError, EarmarkError, EarmarkWarning, ModelError

if TYPE_CHECKING:
    from earmark.api.classify import classify as classify
    from earmark.api.crossval import crossval as crossval
    from earmark.api.detect import detect as detect
    from earmark.api.diary import diary as diary
    from earmark.api.evaluate import evaluate as evaluate
    from earmark.api.export import export as export
    from earmark.api.hits import Hit as Hit
    from earmark.api.hits import Hits as Hits
    from earmark.api.inspect import inspect as inspect
    from earmark.api.learn import Learned as Learned
    from earmark.api.learn import learn as learn
    from earmark.api.levels import levels as levels
    from earmark.api.listen import listen as listen
    from earmark.api.listen import microphones as microphones
    from earmark.api.models import BundledModel as BundledModel
    from earmark.api.models import available_models as available_models
    from earmark.api.monitor import check_monitor as check_monitor
    from earmark.api.monitor import monitor as monitor
    from earmark.api.plot import plot as plot
    from earmark.api.review import review as review
    from earmark.api.search import search as search
    from earmark.api.train import train as train
    from earmark.api.write_events import write_events as write_events
    from earmark.api.write_report import write_report as write_report
    from earmark.audio.clock_intervals import Interval as Interval
    from earmark.model.clip import Classification as Classification
    from earmark.model.events import Event as Event
    from earmark.model.model import Embeddings as Embeddings
    from earmark.model.model import Model as Model
    from earmark.model.model import Timeline as Timeline
    from earmark.model.model import load as load
    from earmark.model.stream import Stream as Stream
    from earmark.monitoring.listener import Listener as Listener
    from earmark.monitoring.notices import Notice as Notice
    from earmark.sinks.events import Recording as Recording

# Imported on first use, so that `earmark --help` does not wait for NumPy, and using a model needs no extra.
_MODULES = {
    "classify": "api.classify",
    "crossval": "api.crossval",
    "detect": "api.detect",
    "diary": "api.diary",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "inspect": "api.inspect",
    "learn": "api.learn",
    "levels": "api.levels",
    "listen": "api.listen",
    "microphones": "api.listen",
    "monitor": "api.monitor",
    "check_monitor": "api.monitor",
    "Listener": "monitoring.listener",
    "Notice": "monitoring.notices",
    "plot": "api.plot",
    "review": "api.review",
    "search": "api.search",
    "train": "api.train",
    "load": "model.model",
    "available_models": "api.models",
    "BundledModel": "api.models",
    "Model": "model.model",
    "Embeddings": "model.model",
    "Timeline": "model.model",
    "Event": "model.events",
    "Classification": "model.clip",
    "Interval": "audio.clock_intervals",
    "Stream": "model.stream",
    "Hit": "api.hits",
    "Hits": "api.hits",
    "Learned": "api.learn",
    "Recording": "sinks.events",
    "write_events": "api.write_events",
    "write_report": "api.write_report",
}
__all__ = ["AudioError", "DataError", "EarmarkError", "EarmarkWarning", "ModelError"]
__version__ = "0.2.0"

# Otherwise ONNX Runtime stores a device ID and reports each use to Microsoft. It reads this as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'earmark' has no attribute '{name}'")
        return getattr(import_module(f"earmark.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*__all__, *_MODULES])
