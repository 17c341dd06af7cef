"""Finding the audio file that a table names."""

import unicodedata
from pathlib import Path, PureWindowsPath

from earmark.audio.files import audio_files_in
from earmark.errors import DataError


def name_key(name: str) -> str:
    """macOS stores an accent as a character of its own, and neither it nor Windows minds the letter case."""
    return unicodedata.normalize("NFC", name).casefold()


class AudioFinder:
    """It is found also if the table was made on another computer or leaves out the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] = {}

    def find(self, written: str, place: str) -> Path:
        parts = PureWindowsPath(written).parts  # it splits on both kinds of slash
        for path in (self._folder / written, self._folder.joinpath(*parts)):
            if len(written) < 4096 and max(map(len, parts), default=0) < 256 and path.is_file():
                return path
        if not self._by_name:
            for path in audio_files_in(self._folder):
                for name in (path.name, path.stem):
                    self._by_name.setdefault(name_key(name), []).append(path)
        ending = list(map(name_key, parts))
        matches = self._by_name.get("".join(ending[-1:]), [])
        if len(ending) > 1 and not PureWindowsPath(written).root:  # a relative path's folders must agree too
            matches = [path for path in matches if list(map(name_key, path.parts[-len(ending) : -1])) == ending[:-1]]
        if len(matches) != 1:
            cause = f"could be {matches[0]} or {matches[1]}" if matches else f"is not in {self._folder}"
            raise DataError(f"{place}: '{written}' {cause}")
        return matches[0]
