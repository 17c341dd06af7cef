"""The C library in the layout of an Arduino library, which PlatformIO takes too, with a sketch for each board."""

from earmark import __version__
from earmark.exporting.c_text import fixed_source

SKETCHES = ("Esp32I2s", "Nano33BleSense")

# The specification asks for an author and an address, which may be empty.
_PROPERTIES = f"""\
name=earmark
version={__version__}
author=earmark
maintainer=earmark
sentence=Recognises environmental sounds, and tells when each one starts and ends.
paragraph=src/earmark_config.h gives the model's classes and the licence of its weights.
category=Signal Input/Output
url=
architectures=*
includes=earmark.h
"""


def arduino_files(c_sources: dict[str, str]) -> dict[str, str]:
    return {
        "library.properties": _PROPERTIES,
        **{f"src/{name}": text for name, text in c_sources.items()},
        **{f"examples/{name}/{name}.ino": fixed_source(f"arduino/{name}.ino") for name in SKETCHES},
    }
