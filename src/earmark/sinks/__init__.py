"""Where results go: tables, label files, pictures, MQTT and the store."""
