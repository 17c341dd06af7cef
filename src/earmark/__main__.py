from earmark.cli.main import entry

entry()
