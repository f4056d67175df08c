"""A client of `weir serve`, with the standard library alone.

    python3 client.py URL snapshot SQL
    python3 client.py URL publish TABLE JSON_ROW...
    python3 client.py URL subscribe SQL

It sends the token in WEIR_TOKEN, if there is one.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

Row = dict[str, Any]


class WeirError(Exception):
    """The server refused a request, or ended a subscription."""


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def snapshot(self, sql: str) -> list[Row]:
        return [json.loads(line) for line in self._lines("query", sql)]

    def publish(self, table: str, rows: Iterable[Row]) -> None:
        """When this returns, the rows are on the server's disk."""
        body = "".join(json.dumps(row) + "\n" for row in rows)
        list(self._lines(f"tables/{quote(table, safe='')}/rows", body))

    def subscribe(self, sql: str) -> Iterator[tuple[str, Row]]:
        """The name and the data of each event: the snapshot, and then every change."""
        event = ""
        for line in self._lines(f"live?sql={quote(sql)}"):
            field, _, value = line.partition(":")
            if field == "event":
                event = value.strip()
            elif field == "data" and event == "error":
                raise WeirError(json.loads(value)["message"])
            elif field == "data":
                yield event, json.loads(value)
        raise WeirError("the server closed the connection")

    def _lines(self, path: str, body: str | None = None) -> Iterator[str]:
        data = None if body is None else body.encode()
        try:
            with urlopen(Request(f"{self.url}/api/{path}", data, self.headers)) as response:
                yield from (line.decode() for line in response)
        except HTTPError as refusal:
            raise WeirError(json.load(refusal)["error"]["message"]) from None


def main(arguments: list[str]) -> None:
    token = os.environ.get("WEIR_TOKEN")
    match arguments:
        case [url, "snapshot", sql]:
            for row in Client(url, token).snapshot(sql):
                print(json.dumps(row))
        case [url, "publish", table, *rows]:
            Client(url, token).publish(table, map(json.loads, rows))
        case [url, "subscribe", sql]:
            for event, data in Client(url, token).subscribe(sql):
                print(event, json.dumps(data), flush=True)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (WeirError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
