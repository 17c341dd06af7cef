"""Taking checked values out of a TOML table."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from earmark.errors import EarmarkError, listed

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_UP_TO_HOST = re.compile(r"\w+://[^/]*@")


class Table:
    """A faulty value is noted in `faults` and counts as absent. No fault repeats a text, which may be secret."""

    def __init__(self, values: dict[str, Any], file: Path, place: str = "", faults: list[str] | None = None) -> None:
        self._values, self._file, self._place = values, file, place
        self.faults = [] if faults is None else faults

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def names(self) -> list[str]:
        return list(self._values)

    def fault(self, key: str, message: str) -> None:
        self.faults.append(f"{self._file}: {self._place}{key}: {message}")

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except EarmarkError as error:
            self.fault(key, str(error))

    def allow(self, *keys: str) -> Table:
        for key in self._values:
            if key not in keys:
                near = difflib.get_close_matches(key.lower(), keys, 1)
                self.fault(
                    key,
                    f"unknown key; did you mean {near[0]}?"
                    if near
                    else f"unknown key; the keys here are {listed(keys)}",
                )
        return self

    def table(self, key: str) -> Table:
        values = self._get(key, dict, f"a table, headed [{self._place}{key}]") or {}
        return Table(values, self._file, f"{self._place}{key}.", self.faults)

    def flag(self, key: str, default: bool) -> bool:
        value = self._get(key, bool, "true or false, without quotes")
        return default if value is None else bool(value)

    def number(self, key: str, low: float, high: float, *, whole: bool = False) -> Any:
        wanted = f"a {'whole ' * whole}number from {low:,} to {high:,}, without quotes"
        value = self._get(key, int if whole else int | float, wanted)
        if value is not None and (isinstance(value, bool) or not low <= value <= high):
            self.fault(key, f"must be {wanted}")
            return None
        return value

    def text(self, key: str) -> str | None:
        """`${NAME}` stands for an environment variable. As an address's user or password, it is percent-encoded."""
        if (text := self._get(key, str, "text in quotes")) is None:
            return None
        if unset := [name for name in _VARIABLE.findall(text) if name not in os.environ]:
            self.fault(key, f"the environment variable {unset[0]} is not set")
            return None
        host_at = found.end() if (found := _UP_TO_HOST.match(text)) else 0
        login = _VARIABLE.sub(lambda found: quote(os.fsencode(os.environ[found[1]]), safe=":"), text[:host_at])
        text = login + _VARIABLE.sub(lambda found: os.environ[found[1]], text[host_at:])
        if not text.strip() or "\0" in text:
            self.fault(key, "is empty" if "\0" not in text else "holds a NUL character")
            return None
        return text

    def texts(self, key: str) -> list[str] | None:
        wanted = 'a list of names, such as ["dog_bark", "siren"]'
        values = self._get(key, list, wanted)
        if values is not None and not (values and all(isinstance(value, str) for value in values)):
            self.fault(key, f"must be {wanted}")
            return None
        return values

    def path(self, key: str) -> Path | None:
        """Relative to the file, wherever the service was started."""
        text = self.text(key)
        return None if text is None else self._file.parent / os.path.expanduser(text)

    def _get(self, key: str, kind: Any, wanted: str) -> Any:
        value = self._values.get(key)
        if value is not None and not isinstance(value, kind):
            self.fault(key, f"must be {wanted}")
            return None
        return value
