"""The bundled models: every file in the folder `bundled`, by its name."""

import os
from pathlib import Path

BUNDLED_FOLDER = Path(__file__).with_name("bundled")


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED_FOLDER.glob("*.earmark"))


def bundled_path(name: str) -> Path:
    return BUNDLED_FOLDER / f"{name}.earmark"


def model_path(name: str | os.PathLike[str]) -> Path:
    """A bundled model's file, or else the path as given."""
    return bundled_path(name) if isinstance(name, str) and name in bundled_names() else Path(name)
