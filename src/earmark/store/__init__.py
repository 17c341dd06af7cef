"""One SQLite file for what was recorded, what was found in it, and what people corrected."""
