"""Runs statements on DuckDB or ClickHouse (chdb) for the benchmark.

The arguments are the engine's name and a directory for its data. Each line of input is a
JSON request and gets one line of JSON in reply. Only the engine's own work is timed.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.csv


class DuckDB:
    def __init__(self, directory: Path) -> None:
        import duckdb

        self.connection = duckdb.connect(directory / "bench.duckdb")
        self.connection.execute("SET autoinstall_known_extensions = false")
        self.connection.execute("SET enable_progress_bar = false")

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def fetch(self, sql: str) -> pyarrow.Table:
        return self.connection.sql(sql).to_arrow_table()

    def close(self) -> None:
        self.connection.close()


class ClickHouse:
    def __init__(self, directory: Path) -> None:
        import chdb.session

        self.session = chdb.session.Session(str(directory))
        self.execute("CREATE DATABASE IF NOT EXISTS bench")
        self.execute("USE bench")
        self.execute("SET output_format_arrow_compression_method = 'none'")

    def execute(self, sql: str) -> None:
        self.session.query(sql)

    def fetch(self, sql: str) -> pyarrow.Table:
        return self.session.query(sql, "ArrowTable")

    def close(self) -> None:
        self.session.close()


def answer(engine: DuckDB | ClickHouse, request: dict[str, Any]) -> dict[str, Any]:
    """Runs request["sql"], fetches its rows if "fetch" is set, and saves them if "csv" is."""
    if not request["fetch"]:
        engine.execute(request["sql"])
        return {}
    start = time.perf_counter_ns()
    table = engine.fetch(request["sql"])
    elapsed = time.perf_counter_ns() - start
    if request["csv"]:
        pyarrow.csv.write_csv(table, request["csv"], pyarrow.csv.WriteOptions(include_header=False))
    inexact = [pyarrow.types.is_floating(field.type) for field in table.schema]
    return {"elapsed": elapsed, "inexact": inexact}


def main() -> None:
    # Whatever an engine prints goes to standard error, and so stays out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    name, directory = sys.argv[1], Path(sys.argv[2])
    engine = DuckDB(directory) if name == "duckdb" else ClickHouse(directory)
    for line in sys.stdin:
        try:
            reply = answer(engine, json.loads(line))
        except Exception as error:  # noqa: BLE001 (the caller reports it)
            reply = {"error": str(error)}
        print(json.dumps(reply), file=replies, flush=True)
    engine.close()


if __name__ == "__main__":
    main()
