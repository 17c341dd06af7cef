"""Publishing to an MQTT broker. No audio is ever sent."""
