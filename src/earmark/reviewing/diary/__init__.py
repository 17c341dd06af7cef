"""The noise diary: events joined into episodes, totals for each day, and a document to hand over."""
