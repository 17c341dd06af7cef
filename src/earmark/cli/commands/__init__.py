"""One module per command, with its `SUMMARY`, `EXAMPLE`, `add_arguments` and `run`."""
