"""Subscribes to a table at the given URL in each of psycopg's ways, and prints the weights and rows that come."""

import sys
from collections.abc import Iterable
from typing import Any

import psycopg


def follow(writer: Any, rows: Iterable[Any]) -> None:
    changes = ["UPDATE t SET a = 2", "DROP TABLE t"]
    try:
        for _, weight, value in rows:
            print(weight, value, end=", ")
            if weight == 0:
                writer.execute(changes.pop(0))
    except psycopg.errors.UndefinedTable:
        print("dropped")


def streamed(reader: Any) -> Iterable[Any]:
    yield from reader.cursor().stream("SUBSCRIBE t", binary=True)


def fetched(reader: Any) -> Iterable[Any]:
    with reader.cursor("changes") as cursor:
        cursor.execute("SUBSCRIBE t")
        while True:
            yield from cursor.fetchmany(100)


def main() -> None:
    with psycopg.connect(sys.argv[1], autocommit=True) as writer:
        for subscribe in streamed, fetched:
            writer.execute("CREATE TABLE t AS SELECT 1 AS a")
            with psycopg.connect(sys.argv[1]) as reader:
                follow(writer, subscribe(reader))


main()
