"""Opening a store, and changing it all or nothing."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from earmark.atomic import check_writable
from earmark.errors import DataError
from earmark.store.schema import APPLICATION_ID, MIGRATIONS

_PATIENCE_S = 60
_SQLITE_MAGIC = b"SQLite format 3\0"
_open_files: list[tuple[int, int]] = []


def is_store(path: Path) -> bool:
    """Whether `path` is an SQLite file. Opening it tells whether it is earmark's."""
    if not path.is_file():
        return False
    # Closing any descriptor of a file drops all of this process's locks on it, SQLite's too.
    if _file_key(path) in _open_files:
        return True
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC


class Store:
    """Threads may share one, and several processes may write to the same file."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path)
        self.folder = self.path.resolve().parent
        self._lock = threading.RLock()
        self._folders: dict[str, tuple[str, str]] = {}
        if create:
            check_writable(self.path)
            self.folder.mkdir(parents=True, exist_ok=True)
        elif not self.path.exists():
            raise DataError(f"{path}: no such store; make one with 'earmark detect PATH --store {path}'")
        if self.path.exists() and not is_store(self.path) and not (self.path.is_file() and self._is_new()):
            raise DataError(f"{path}: not an earmark store")
        # On a disk that cannot be written, SQLite could not make its index of the log.
        frozen = not os.access(self.folder, os.W_OK) and not Path(f"{self.path}-wal").exists()
        address = self.path.resolve().as_uri() + ("?immutable=1" if frozen else "")
        with self._faults_named():
            self._sql = sqlite3.connect(
                address, timeout=_PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True
            )
        self._key = _file_key(self.path)
        _open_files.append(self._key)
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock, suppress(ValueError):
            self._sql.close()
            key, self._key = self._key, (-1, -1)
            _open_files.remove(key)

    def query(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock, self._faults_named():
            return self._sql.execute(statement, parameters).fetchall()

    def rows(self, statement: str, *parameters: object) -> Iterator[Any]:
        """As `query`, for more rows than should be held at once."""
        with self._lock, self._faults_named():
            cursor = self._sql.execute(statement, parameters)
        while True:
            with self._lock, self._faults_named():
                batch = cursor.fetchmany(4096)
            if not batch:
                return
            yield from batch

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One that is opened inside another is part of it."""
        with self._lock, self._faults_named():
            if self._sql.in_transaction:
                yield self._sql
                return
            self._sql.execute("BEGIN IMMEDIATE")
            with self._sql:
                yield self._sql

    def relative(self, path: Path) -> bytes:
        """As the store keeps a path, so that a project can be moved as a whole."""
        return self.place(path)[1]

    def place(self, path: Path) -> tuple[bytes, bytes]:
        """A file's `real_path`, and the same from the store's folder."""
        folder, name = os.path.split(os.path.join(os.getcwd(), path))
        if folder not in self._folders:  # resolving is slow, and an archive has many files in few folders
            relative = real = os.path.realpath(folder)
            with suppress(ValueError):  # on another Windows drive
                relative = Path(os.path.relpath(real, self.folder)).as_posix()
            self._folders[folder] = os.path.join(real, ""), "" if relative == "." else f"{relative}/"
        real, relative = self._folders[folder]
        return os.fsencode(real + name), os.fsencode(relative + name)

    def absolute(self, relative_path: bytes) -> Path:
        return Path(os.path.normpath(self.folder / os.fsdecode(relative_path)))

    def _is_new(self) -> bool:
        return self.path.stat().st_size == 0 or is_store(self.path)  # another writer may be making it just now

    def _prepare(self, *, create: bool) -> None:
        if self._version() == 0 and not create:
            raise DataError(f"{self.path}: not an earmark store")
        self.query("PRAGMA foreign_keys = ON")
        if self._version() < len(MIGRATIONS):
            self._use_log()
            with self.transaction() as sql:
                for script in MIGRATIONS[self._version() :]:
                    for statement in script.split(";\n"):  # executescript would commit
                        sql.execute(statement)
                sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        [(application, version, tables)] = self.query(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != APPLICATION_ID:
            raise DataError(f"{self.path}: another program's database, not an earmark store")
        if version > len(MIGRATIONS):
            raise DataError(
                f"{self.path}: store format {version} is newer than this earmark reads ({len(MIGRATIONS)}); "
                "upgrade earmark"
            )
        return int(version)

    def _use_log(self) -> None:
        """With a write-ahead log, readers hold up no writer. SQLite does not wait its turn for this one change."""
        deadline = time.monotonic() + _PATIENCE_S
        with self._faults_named():
            while True:
                try:
                    self._sql.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)

    @contextmanager
    def _faults_named(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            hint = "; the disk may be full" if "I/O" in str(error) else ""
            raise DataError(f"{self.path}: {error}{hint}") from error


def real_path(path: Path) -> Path:
    """Links to folders are followed. A link to a file is not, as its own name may hold the time."""
    return Path(os.path.realpath(path.parent), path.name)


def _file_key(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
