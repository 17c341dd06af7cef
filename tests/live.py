"""What the live tests share."""

import json
import queue
import threading
import time
import warnings
from contextlib import contextmanager

from earmark.audio.live.arrivals import Chunk
from earmark.model.options import DetectOptions
from earmark.monitoring.listener import Listener
from earmark.monitoring.plan import ListeningPlan, SourcePlan
from tests import sounds
from tests.conftest import EARMARK, STORED_MODEL

LISTEN = [*EARMARK, "listen", "--model", str(STORED_MODEL)]
FROM_STDIN = [*LISTEN, "-", "--rate", str(sounds.RATE_HZ)]


def next_row(process):
    timer = threading.Timer(120, process.kill)
    timer.start()
    line = process.stdout.readline()
    timer.cancel()
    return json.loads(line)


class Transcript:
    """All that a listener has told."""

    def __init__(self, listener, caught):
        self.listener, self._caught, self.notices = listener, caught, []

    @property
    def warnings(self):
        return "\n".join(str(warning.message) for warning in self._caught)

    @property
    def events(self):
        return [notice.event for notice in self.notices if notice.state == "end"]

    def until(self, condition, limit_s=60):
        deadline = time.monotonic() + limit_s
        while not condition():
            assert time.monotonic() < deadline, self.warnings
            self.notices += filter(None, [self.listener.poll(0.02)])

    def told(self, words, times=1):
        self.until(lambda: self.warnings.count(words) >= times)

    def to_the_end(self):
        self.until(lambda: self.listener.is_exhausted)
        return self

    def stop(self):
        self.listener.stop()
        return self.to_the_end()


@contextmanager
def following(listener):
    with warnings.catch_warnings(record=True) as caught, listener:
        warnings.simplefilter("default")  # as the command does
        yield Transcript(listener, caught)


class HandFed:
    """A source that delivers what the test gives it: samples, arrivals, errors, or None to end."""

    def __init__(self, name="yard", labels=("siren",), calibration_db=0.0, **settings):
        self._items = queue.SimpleQueue()
        self.plan = SourcePlan(name, self._connect, DetectOptions(None, labels, calibration_db), **settings)

    def give(self, *items):
        for item in items:
            self._items.put(Chunk(item, sounds.RATE_HZ, stall_s=600) if hasattr(item, "shape") else item)
        return self

    def _connect(self):
        while (item := self._items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item


def started(model, *sources, **settings):
    return following(Listener(ListeningPlan(model, "test", [source.plan for source in sources], **settings)))
