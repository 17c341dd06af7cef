"""Everywhere that results go: the caller, the store and the broker."""

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earmark.monitoring.journal import Journal
from earmark.monitoring.notices import Mailbox, Notice
from earmark.monitoring.plan import SourcePlan

if TYPE_CHECKING:
    from earmark.sinks.mqtt.publisher import Publisher


@dataclass
class Outputs:
    mailbox: Mailbox
    journal: Journal | None = None
    publisher: Publisher | None = None

    def notify(self, source: SourcePlan, notice: Notice) -> None:
        if self.publisher:
            label = notice.event.label
            self.publisher.event(json.dumps(notice.row()))
            self.publisher.sensor(
                source.name, label, math.inf if notice.state == "start" else source.off_delays_s.get(label, 0)
            )
        self.mailbox.put(notice)
