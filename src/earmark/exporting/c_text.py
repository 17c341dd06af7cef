"""Values as C source text, and the sources that are the same for every model."""

import textwrap
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

from numpy.typing import NDArray


def fixed_source(name: str) -> str:
    return files("earmark.exporting").joinpath(*name.split("/")).read_text("ascii")


def c_string(text: str) -> str:
    """Three-digit octal escapes leave no quote, comment, trigraph or line break for the compiler to act on."""
    characters = (
        chr(byte) if byte < 128 and (chr(byte).isalnum() or chr(byte) in " _-.,()") else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(characters)}"'


def c_float(value: float) -> str:
    return f"{value:.8e}f"


def c_list(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def c_struct(fields: Mapping[str, object]) -> str:
    return c_list(f".{name}={value}" for name, value in fields.items())


def wrapped(text: str) -> str:
    return textwrap.fill(text, 120, break_on_hyphens=False)


def c_arrays(arrays: Mapping[str, NDArray[Any]]) -> str:
    parts = []
    for name, values in arrays.items():
        is_float = values.dtype.kind == "f"
        kind = "float" if is_float else f"{values.dtype}_t"
        alignment = " EARMARK_WORD_ALIGNED" if values.itemsize == 1 else ""
        body = wrapped(", ".join(map(c_float if is_float else str, values.ravel().tolist())))
        parts.append(f"static const {kind} {name}[{values.size}]{alignment} = {{\n{body}\n}};\n")
    return "".join(parts)
