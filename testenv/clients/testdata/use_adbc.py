"""Uses tarn's Flight SQL port through the ADBC driver, and prints ok if every answer is as expected."""

import datetime
import decimal
import sys
import threading
import uuid
from collections.abc import Callable
from typing import Any

import adbc_driver_flightsql.dbapi as flight

ADDRESS, PASSWORD = sys.argv[1:]


def connect(user: str = "tarn", password: str = PASSWORD, autocommit: bool = True) -> Any:
    login = {"username": user, "password": password} if user else {}
    return flight.connect(f"grpc://{ADDRESS}", db_kwargs=login, autocommit=autocommit)


def rows(connection: Any, sql: str, *parameters: object) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall()


def expect(got: object, want: object) -> None:
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def refused(state: str, action: Callable[[], object]) -> None:
    try:
        action()
    except flight.Error as error:
        if state not in str(error):
            raise
    else:
        raise AssertionError(f"want {state}")


def values_come_back(connection: Any) -> None:
    moment = datetime.datetime(2020, 1, 2, 3, 4, 5, 6, tzinfo=datetime.UTC)
    values: dict[str, object] = {
        "bool": True,
        "int2": -7,
        "int8": 2**62 + 1,
        "float8": 0.1,
        "numeric(30,4)": decimal.Decimal("-12345678901234567890123456.7891"),
        "text": "naïve",
        "bytea": b"\x00\xff",
        "date": moment.date(),
        "time": moment.time(),
        "timestamp": moment.replace(tzinfo=None),
        "timestamptz": moment,
        "uuid": uuid.UUID(int=2**127 + 5),
        "jsonb": '{"a": [1, null]}',
        "int4[]": [1, None, 3],
        "text[]": ["a", ""],
        "vector(2)": [1.0, 2.5],
    }
    rows(connection, f"CREATE TABLE every ({', '.join(f'c{i} {name}' for i, name in enumerate(values))})")
    given = [tuple(values.values()), (None,) * len(values)]
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO every VALUES ({', '.join(f'${i + 1}' for i in range(len(values)))})", given)
        expect(cursor.rowcount, 2)
    expect(rows(connection, "SELECT * FROM every ORDER BY c0"), given)
    expect(rows(connection, "SELECT $1 FROM every WHERE c1 < $2", 5, -6.5), [(5,)])


def the_catalog_is_listed(connection: Any) -> None:
    rows(connection, "CREATE TABLE big AS SELECT i, md5(i::text) FROM generate_series(1, 500000) i")
    expect(connection.adbc_get_info()["vendor_name"], "tarn")
    expect(connection.adbc_get_table_types(), ["SYSTEM TABLE", "TABLE", "VIEW"])
    expect([str(field.type) for field in connection.adbc_get_table_schema("big")], ["int32", "string"])
    [catalog] = connection.adbc_get_objects().read_all().to_pylist()
    [public] = [schema for schema in catalog["catalog_db_schemas"] if schema["db_schema_name"] == "public"]
    expect({table["table_name"]: len(table["table_columns"]) for table in public["db_schema_tables"]}, {"big": 2, "every": 16})


def transactions_outlast_unread_results(connection: Any) -> None:
    with connect(autocommit=False) as writer:
        rows(writer, "DELETE FROM big WHERE i = 1")
        writer.rollback()
        rows(writer, "DELETE FROM big WHERE i = 2")
        with writer.cursor() as cursor:
            cursor.execute("SELECT * FROM big, generate_series(1, 100)")
            cursor.fetchone()
        expect(rows(connection, "SELECT count(*) FROM big"), [(500000,)])
        writer.commit()
    with connection.cursor() as cursor:
        cursor.execute("SELECT i FROM big")
        expect(sorted(cursor.fetch_arrow_table()["i"].to_pylist()), [1, *range(3, 500001)])


def statements_are_cancelled(connection: Any) -> None:
    with connect() as sleeper, sleeper.cursor() as cursor:

        def cancel() -> None:
            while not rows(connection, "SELECT 1 FROM pg_stat_activity WHERE state = 'active' AND query = 'SELECT pg_sleep(600)'"):
                pass
            cursor.adbc_cancel()

        canceller = threading.Thread(target=cancel)
        canceller.start()
        refused("CANCELLED", lambda: cursor.execute("SELECT pg_sleep(600)"))
        canceller.join()
        expect(rows(sleeper, "SELECT 1"), [(1,)])


def rights_are_needed(connection: Any) -> None:
    refused("28000", lambda: rows(connect(user=""), "SELECT 1"))
    refused("28P01", lambda: connect(password="wrong"))
    rows(connection, "CREATE USER nobody PASSWORD 'x'")
    with connect("nobody", "x") as nobody:
        refused("42501", lambda: rows(nobody, "SELECT * FROM big"))
        refused("42501", lambda: rows(nobody, "DELETE FROM big"))
        refused("42501", lambda: rows(nobody, "CREATE TABLE mine (n int)"))
        [catalog] = nobody.adbc_get_objects(db_schema_filter="public").read_all().to_pylist()
        expect([schema["db_schema_tables"] for schema in catalog["catalog_db_schemas"]], [[]])


with connect() as owner:
    values_come_back(owner)
    the_catalog_is_listed(owner)
    transactions_outlast_unread_results(owner)
    statements_are_cancelled(owner)
    rights_are_needed(owner)
print("ok")
