"""The library's calls. Each command is one of them, and `earmark` exports them by name."""
