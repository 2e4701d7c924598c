"""The monitor's SQLite database. Every change is one transaction, so a crash cannot corrupt it."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from crestline.core.errors import InputError

FORMAT_VERSION = 3
_MIGRATIONS = {
    1: (
        "ALTER TABLE scores ADD COLUMN watch_until INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE scores ADD COLUMN warning_until INTEGER NOT NULL DEFAULT 0",
        # An alert is held until 2 hours after its peak, which is at most 12 hours ahead.
        "UPDATE scores SET watch_until = coalesce(peak_time, time + 43200) + 7200 WHERE alert",
        "UPDATE scores SET warning_until = watch_until WHERE alert = 2",
        "ALTER TABLE episodes ADD COLUMN escalation INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE acknowledgements ADD COLUMN escalation INTEGER NOT NULL DEFAULT 0",
        # An alert that rose after its last acknowledgement needs another.
        """UPDATE episodes SET escalation = 1
            WHERE (SELECT max(time) FROM acknowledgements WHERE episode = episodes.id) < (
                SELECT max(time) FROM (
                    SELECT time, alert > lag(alert) OVER (ORDER BY time) AS is_raised FROM scores
                    WHERE port = episodes.port AND time >= episodes.start AND time < episodes.end
                ) WHERE is_raised)""",
    ),
    2: (
        """CREATE TABLE flood_terrains (port INTEGER PRIMARY KEY REFERENCES ports,
            signature TEXT NOT NULL, about TEXT NOT NULL, image BLOB NOT NULL,
            cells BLOB NOT NULL)""",
        """CREATE TABLE flood_forecasts (
            port INTEGER PRIMARY KEY REFERENCES flood_terrains ON DELETE CASCADE,
            forecast TEXT NOT NULL, expected_image BLOB NOT NULL, upper_image BLOB NOT NULL)""",
    ),
}
"""Statements that upgrade each format version to the next."""
_APPLICATION_ID = int.from_bytes(b"CRST")
GAUGE_SOURCE = "gauge"
"""Source name of the port's gauge. The others are "upstream NAME", "pooled NAME", "weather X"."""
CLOCK_TOLERANCE = 300
"""Maximum lead of a reading's time over the system clock [s]; later readings are rejected."""
FUTURE_READINGS_PROBLEM = "readings are dated in the future: check the clocks and the time zone"
DatabaseError = sqlite3.Error
"""Raised by any query, for example on a full disk."""


class StoreError(InputError):
    """The database cannot be opened, read or written."""


class MonitorStore:
    """A connection to the database, for one thread at a time.

    Parameters
    ----------
    path : str | os.PathLike[str]
        SQLite file.
    create : bool, optional
        Create the file and its schema if they are missing.

    Raises
    ------
    InputError
        If the file is missing, belongs to another application or has a newer format.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path)
        if not create and not self.path.is_file():
            raise InputError(f"There is no store at {path}.", hint="`port monitor` creates one.")
        try:
            self.connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise StoreError(f"Cannot open the store {path}: {error}.") from None
        try:
            self._configure_connection(create)
        except (sqlite3.Error, InputError) as error:
            self.close()
            error_type = StoreError if isinstance(error, sqlite3.OperationalError) else InputError
            raise error_type(f"Cannot use the store {path}: {error}.") from None

    def _configure_connection(self, create: bool) -> None:
        """Check the application id and format version, creating the schema first if `create`."""
        if create and not self.fetch_value("SELECT count(*) FROM sqlite_master"):
            with self.open_transaction():
                if not self.fetch_value("SELECT count(*) FROM sqlite_master"):
                    self._create_schema()
        if self.fetch_value("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError("it is not a Crestline store")
        if (version := self.fetch_value("PRAGMA user_version")) > FORMAT_VERSION:
            raise InputError(f"its format version, {version}, is from a newer Crestline")
        if version < FORMAT_VERSION:
            self._migrate_schema()
        if create:
            self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.execute("PRAGMA synchronous = FULL")
        self.connection.execute("PRAGMA foreign_keys = ON")

    def _migrate_schema(self) -> None:
        """Upgrade an older format in one transaction, unless another process has just done so."""
        with self.open_transaction():
            for version in range(self.fetch_value("PRAGMA user_version"), FORMAT_VERSION):
                for statement in _MIGRATIONS[version]:
                    self.connection.execute(statement)
            self.connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _create_schema(self) -> None:
        """Create the tables within the current transaction."""
        # executescript would commit first, and a crash could then leave half a schema.
        for statement in files(__package__).joinpath("schema.sql").read_text("utf-8").split(";\n"):
            self.connection.execute(statement)
        self.connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def close(self) -> None:
        """Close the connection."""
        self.connection.close()

    @contextmanager
    def open_transaction(self, *, read_only: bool = False) -> Iterator[None]:
        """Run the block in a transaction, or in the one that is already open.

        Parameters
        ----------
        read_only : bool, optional
            If False, take the write lock at once, so that values read remain valid until the
            commit.
        """
        if self.connection.in_transaction:
            yield
            return
        self.connection.execute("BEGIN DEFERRED" if read_only else "BEGIN IMMEDIATE")
        with self.connection:
            yield

    def run_query(self, query: str, *values: object) -> sqlite3.Cursor:
        """Execute one SQL statement.

        Parameters
        ----------
        query : str
            SQL with `?` placeholders.
        *values : object
            Parameters to bind.

        Returns
        -------
        sqlite3.Cursor
            Its cursor.
        """
        return self.connection.execute(query, values)

    def fetch_rows(self, query: str, *values: object) -> list[Any]:
        """Execute a query and fetch all its rows.

        Parameters
        ----------
        query : str
            SQL with `?` placeholders.
        *values : object
            Parameters to bind.

        Returns
        -------
        list[Any]
            One tuple per row.
        """
        return self.run_query(query, *values).fetchall()

    def fetch_records[Row](
        self, row_type: Callable[..., Row], query: str, *values: object
    ) -> list[Row]:
        """Execute a query and convert its rows.

        Parameters
        ----------
        row_type : Callable[..., Row]
            Called with the columns of each row.
        query : str
            SQL with `?` placeholders.
        *values : object
            Parameters to bind.

        Returns
        -------
        list[Row]
            One record per row.
        """
        return [row_type(*row) for row in self.fetch_rows(query, *values)]

    def fetch_value(self, query: str, *values: object) -> Any:
        """Execute a query and fetch a single value.

        Parameters
        ----------
        query : str
            SQL with `?` placeholders.
        *values : object
            Parameters to bind.

        Returns
        -------
        Any
            The first column of the first row; None without a row.
        """
        rows = self.fetch_rows(query, *values)
        return rows[0][0] if rows else None
