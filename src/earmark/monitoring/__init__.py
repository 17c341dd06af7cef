"""Listening to audio as it happens."""
