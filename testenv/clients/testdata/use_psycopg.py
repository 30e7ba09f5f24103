"""Uses psycopg on the database at the given URL, and prints what it gets."""

import sys
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.types import TypeInfo
from psycopg.types.json import Json, Jsonb


def round_trip(conn: Any) -> None:
    for binary, placeholder in (False, "%t"), (True, "%b"):
        cursor = conn.cursor(binary=binary)
        row = list(cursor.execute("SELECT * FROM samples WHERE id = 1").fetchone())
        print(row, [tuple(column) for column in cursor.description])
        row[0], row[14], row[15] = 10, Json(row[14]), Jsonb(row[15])
        print(cursor.execute(f"INSERT INTO samples VALUES ({', '.join([placeholder] * len(row))}) RETURNING *", row).fetchall())
    print(conn.execute("SELECT %s::regclass, %s = ANY (%s)", ["sales.lines", 2, [1, 2]]).fetchall())
    info = TypeInfo.fetch(conn, "timestamptz")
    print(info.name, info.oid, info.array_oid, info.regtype, TypeInfo.fetch(conn, "absent"))


def prepare(conn: Any) -> None:
    for key in range(8):  # psycopg prepares a statement that it has run five times
        print(conn.execute("SELECT total FROM orders WHERE id = %s", [key]).fetchall())
    print(conn.execute("SELECT statement, parameter_types, result_types, from_sql FROM pg_prepared_statements").fetchall())


def server_cursors(conn: Any) -> None:
    with conn.transaction():
        with conn.cursor("forward", binary=True) as cursor:
            cursor.itersize = 700
            print(sum(n for (n,) in cursor.execute("SELECT n FROM generate_series(1, %s::int) n", [10000])))
        with conn.cursor("both_ways", scrollable=True) as cursor:
            print(cursor.execute("SELECT id FROM orders ORDER BY id").fetchmany(2))
            cursor.scroll(-1)
            print(cursor.fetchall(), conn.execute("SELECT name, is_holdable, is_scrollable FROM pg_cursors WHERE name <> ''").fetchall())
        conn.cursor("never_opened").close()


def copy_rows(conn: Any) -> None:
    cursor = conn.cursor()
    for first, form in (1000, "text"), (5000, "binary"):
        with cursor.copy(f"COPY orders (id, city, total) FROM STDIN (FORMAT {form})") as copy:
            copy.set_types(["int8", "varchar", "numeric"])
            for key in range(first, first + 3000):
                copy.write_row((key, "tab\there" if key % 2 else None, Decimal(key) / 4))
        with cursor.copy(f"COPY (SELECT id, city, total FROM orders ORDER BY id DESC LIMIT 2) TO STDOUT (FORMAT {form})") as copy:
            copy.set_types(["int8", "varchar", "numeric"])
            print(list(copy.rows()))


def pipeline(conn: Any) -> None:
    insert = "INSERT INTO orders (id) VALUES (%s) RETURNING id, city"
    with conn.pipeline():
        cursors = [conn.execute(insert, [key]) for key in (20, 21, 22)]
    print([cursor.fetchall() for cursor in cursors])
    try:
        with conn.pipeline():
            for key in 30, 20, 31:
                conn.execute(insert, [key])
    except psycopg.errors.UniqueViolation as error:
        print(error.sqlstate, error.diag.constraint_name)
    conn.cursor().executemany(insert, [[key] for key in range(40, 60)])
    with conn.transaction(), conn.transaction(force_rollback=True):
        conn.execute("DELETE FROM orders")
    print(conn.execute("SELECT count(*), sum(id), sum(total) FROM orders").fetchall())


with psycopg.connect(sys.argv[1], autocommit=True) as connection:
    for step in round_trip, prepare, server_cursors, copy_rows, pipeline:
        step(connection)
