"""Talks to ClickHouse's HTTP interface, and keeps values apart from the SQL around them."""
import base64
import contextlib
import http.client
import json
import os
import re
from pathlib import Path
from typing import IO, Any, Iterator
from urllib.parse import unquote, urlencode, urlsplit

from command import Failure

SQL_FOLDER = Path(__file__).resolve().parent / "sql"
SECONDS_OF_SILENCE = 240
CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
# An unknown table or database. The words differ between releases, but not the codes.
MISSING = re.compile(r"Code: (60|81)\b")


class Sql(str):
    """Text that is SQL already. Any other string is quoted on its way into a statement."""


def literal(value: int | str) -> Sql:
    if isinstance(value, (Sql, int)):
        return Sql(value)
    return Sql("'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(value)) + "'")


def statement(name: str, **values: int | str) -> Sql:
    """sql/NAME.sql, with its {fields} filled in."""
    text = (SQL_FOLDER / f"{name}.sql").read_text()
    return Sql(text.format_map({field: literal(value) for field, value in values.items()}))


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = urlsplit(url.strip())
            if self.url.scheme not in CONNECTIONS or not self.url.hostname:
                raise ValueError("it must start with http://HOST or https://HOST")
            if self.url.query or self.url.fragment:
                raise ValueError("write ? as %3F and # as %23")
            self.host, self.port = self.url.hostname, self.url.port
        except ValueError as error:
            # Neither the URL nor its port is shown: either may hold a password.
            reason = "its port is not a number" if "Port" in str(error) else error
            raise Failure(f"cannot use the ClickHouse URL: {reason}") from None
        self.name = unquote(self.url.path.strip("/")) or "kiri"
        self.address = self.url.netloc.rpartition("@")[2]

    def create(self, script: str) -> None:
        """Creates the database, and runs the statements of sql/SCRIPT.sql in it."""
        quoted = self.name.replace("\\", "\\\\").replace("`", "\\`")
        self._run(f"CREATE DATABASE IF NOT EXISTS `{quoted}`".encode(), database="system")
        for definition in statement(script).split(";\n")[:-1]:
            self._run(definition.encode())

    def select(self, query: Sql) -> Iterator[dict[str, Any]]:
        # Otherwise an error that arises late would follow a status of 200 and part of the result.
        with self._post(f"{query} FORMAT JSONEachRow".encode(), {}, wait_end_of_query="1") as reply:
            yield from map(json.loads, reply)

    def insert(self, table: str, gzipped_rows: IO[bytes]) -> None:
        """Sends a file of JSON lines."""
        headers = {"Content-Encoding": "gzip", "Content-Length": str(gzipped_rows.seek(0, 2))}
        gzipped_rows.seek(0)
        with self._post(gzipped_rows, headers, query=f"INSERT INTO {table} FORMAT JSONEachRow",
                        insert_distributed_sync="1", input_format_skip_unknown_fields="1") as reply:
            reply.read()

    def _run(self, command: bytes, **settings: str) -> None:
        with self._post(command, {}, **settings) as reply:
            reply.read()

    def _credentials(self) -> dict[str, str]:
        if self.url.username is None:
            return {}
        pair = f"{unquote(self.url.username)}:{unquote(self.url.password or '')}"
        return {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode()}

    @contextlib.contextmanager
    def _post(self, body: bytes | IO[bytes], headers: dict[str, str],
              **settings: str) -> Iterator[http.client.HTTPResponse]:
        connection = CONNECTIONS[self.url.scheme](self.host, self.port, timeout=SECONDS_OF_SILENCE)
        try:
            connection.request("POST", "/?" + urlencode({"database": self.name, **settings}), body,
                               headers | self._credentials())
            reply = connection.getresponse()
            if reply.status != 200:
                raise self._refusal(reply.read(1000).decode(errors="replace") or reply.reason)
            yield reply
        except (OSError, http.client.HTTPException, json.JSONDecodeError) as error:
            raise Failure(f"cannot talk to ClickHouse at {self.address}: {error}") from None
        finally:
            connection.close()

    def _refusal(self, reason: str) -> Failure:
        missing = MISSING.match(reason)
        remedy = "; add the missing tables with kiri-fleet-load --create" if missing else ""
        return Failure(f"ClickHouse at {self.address} refused: {reason.strip()}{remedy}")
