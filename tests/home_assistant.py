"""Runs Home Assistant's core with its MQTT integration and nothing else, and prints each change of state as JSON.

It needs a Python of its own, with `pip install homeassistant paho-mqtt aiohasupervisor`.

    python tests/home_assistant.py FOLDER PORT USER PASSWORD
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.mqtt import const
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


async def run(folder, port, user, password):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.add("http")  # counted as running, so that no web server starts
    hass.config.components.add("file_upload")
    await async_setup_component(hass, "homeassistant", {})

    @core.callback
    def show(event):
        entity_id, state = event.data["entity_id"], event.data["new_state"]
        entry = entity_registry.async_get(hass).async_get(entity_id)
        device = entry and device_registry.async_get(hass).async_get(entry.device_id)
        row = {"entity": entity_id, "device": device and device.name, "state": state and state.state}
        print(json.dumps(row | dict(state.attributes if state else {})), flush=True)

    hass.bus.async_listen("state_changed", show)
    await hass.config_entries.async_add(
        config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            data={"broker": "127.0.0.1", "port": int(port), "username": user, "password": password, "protocol": "5"},
            source="user",
            version=const.CONFIG_ENTRY_VERSION,
            minor_version=const.CONFIG_ENTRY_MINOR_VERSION,
            options={},
            discovery_keys={},
            subentries_data=None,
            unique_id=None,
        )
    )
    await hass.async_run()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(run(*sys.argv[1:]))
