"""The messages by which Home Assistant finds each source and its sensors."""

import hashlib
import json
from collections.abc import Sequence

from earmark import __version__
from earmark.sinks.mqtt.address import BrokerAddress


def discovery_messages(
    broker: BrokerAddress, prefix: str, source: str, labels: Sequence[str], level_unit: str, model_name: str
) -> dict[str, str]:
    """By topic. Each topic is PREFIX/COMPONENT/DEVICE/ENTITY/config."""
    device_id = f"earmark_{_digest(broker.under(source))}"
    shared = {
        "device": {
            "identifiers": [device_id],
            "name": source,
            "manufacturer": "earmark",
            "model": model_name,
            "sw_version": __version__,
        },
        "origin": {"name": "earmark", "sw_version": __version__},
        "availability_topic": broker.under(source, "status"),
    }
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("binary_sensor", _digest(label)): {
            "name": label.replace("_", " ").capitalize(),
            "device_class": "sound",
            "state_topic": broker.under(source, "sound", label),
        }
        for label in labels
    }
    entities["sensor", "level"] = {
        "name": "Sound level",
        "state_topic": broker.under(source, "level"),
        "state_class": "measurement",
        "suggested_display_precision": 0,
        # Home Assistant takes only a true sound pressure level for that class, and spells its unit so.
        **(
            {"device_class": "sound_pressure", "unit_of_measurement": "dBA"}
            if level_unit == "dB(A)"
            else {"unit_of_measurement": level_unit, "icon": "mdi:waveform"}
        ),
    }
    return {
        f"{prefix}/{component}/{device_id}/{entity_id}/config": json.dumps(
            {**entity, "unique_id": f"{device_id}_{entity_id}", **shared}
        )
        for (component, entity_id), entity in entities.items()
    }


def device_filter(topic: str) -> str:
    """Matches every discovery message of the device that this one belongs to."""
    prefix, _, device_id, _, _ = topic.rsplit("/", 4)
    return f"{prefix}/+/{device_id}/+/config"


def _digest(name: str) -> str:
    """An ID may hold only letters, digits, _ and -, and a name may hold anything."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
