"""Results as tables, label files, pictures and reports."""
