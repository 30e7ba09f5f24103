"""Reads a query's result into an Arrow table through each of tarn's ports, and prints the two median times in seconds."""

import statistics
import sys
import time
from typing import Any

import adbc_driver_flightsql.dbapi as flight
import adbc_driver_postgresql.dbapi as postgres


def read(connection: Any, sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetch_arrow_table()


def median_time(connection: Any, sql: str, runs: int) -> float:
    times = []
    for _ in range(runs):
        begin = time.perf_counter()
        table = read(connection, sql)
        times.append(time.perf_counter() - begin)
        del table
    return statistics.median(times)


def main() -> None:
    url, address, user, password, sql, runs = sys.argv[1:]
    login = {"username": user, "password": password}
    with (
        postgres.connect(url, autocommit=True) as by_rows,
        flight.connect(f"grpc://{address}", db_kwargs=login, autocommit=True) as by_batches,
    ):
        if not read(by_rows, sql).sort_by("id").equals(read(by_batches, sql).sort_by("id")):
            sys.exit("the two ports gave different tables")
        print(median_time(by_rows, sql, int(runs)), median_time(by_batches, sql, int(runs)))


main()
