"""Using a model: its file, its scores and its events. Needs no training framework."""
