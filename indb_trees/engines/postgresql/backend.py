"""Opening a postgresql:// URL. The driver's errors can quote any part of one, so no part of a password may pass."""

from __future__ import annotations

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from indb_trees.engines.base.backend import Backend
from indb_trees.engines.postgresql.database import PostgreSQLDatabase
from indb_trees.engines.postgresql.engine import PostgreSQLEngine
from indb_trees.errors import Error, also_ours

_MALFORMED = "The PostgreSQL URL is malformed. In a user or a password, write @ as %40, / as %2F and % as %25."


class PostgreSQLBackend(Backend):
    database_type = PostgreSQLDatabase

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__(PostgreSQLEngine(connection))


def connected(url: str, options: dict[str, Any]) -> psycopg.Connection[Any]:
    """Open a connection. As on DuckDB, each statement commits unless the user begins a transaction."""
    authority, _, rest = url.partition("://")[2].partition("/")
    # A raw @ or / would move the rest of a password into the host, the port or the database.
    if authority.count("@") > 1 or "@" in rest.partition("?")[0] or not _parses(url):
        raise Error(_MALFORMED)
    try:
        return psycopg.connect(url, **{"autocommit": True, **options})
    except psycopg.Error as error:
        failure = also_ours(error, _MALFORMED if "port" in str(error) and "invalid" in str(error) else str(error))
    # Raised here, so that it does not hold the driver's error, whose connection knows the password.
    raise failure


def _parses(url: str) -> bool:
    try:
        conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        return False
    return True
