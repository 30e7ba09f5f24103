"""Reflects the database at the given URL with SQLAlchemy, moves frames with pandas, and prints what it gets."""

import sys
from typing import Any

import pandas as pd
import sqlalchemy as sa


def reflect(engine: Any) -> None:
    inspector = sa.inspect(engine)
    print(inspector.default_schema_name, [name for name in inspector.get_schema_names() if name in ("public", "sales")])
    print(inspector.has_table("orders"), inspector.has_table("lines"), inspector.has_schema("sales"))
    print(inspector.get_sequence_names(), inspector.get_materialized_view_names(), inspector.get_enums(), inspector.get_temp_table_names())
    print(inspector.get_view_definition("big_orders").split()[:4])
    for schema in None, "sales":
        for table in sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema)):
            for column in inspector.get_columns(table, schema):
                print(table, column)
            for aspect in "pk_constraint", "foreign_keys", "indexes", "unique_constraints", "check_constraints", "table_comment":
                print(table, aspect, getattr(inspector, "get_" + aspect)(table, schema))
        metadata = sa.MetaData()
        metadata.reflect(engine, schema=schema, views=True)
        for _, reflected in sorted(metadata.tables.items()):
            print(sa.schema.CreateTable(reflected).compile(engine))


def move_frames(engine: Any) -> None:
    frame = pd.DataFrame({
        "name": ["a", None, "é"],
        "score": [1.5, float("nan"), -2.0],
        "seen": pd.to_datetime(["2024-01-01 10:00", None, "1960-06-01 00:00"], utc=True),
        "good": [True, False, True],
    })
    frame.to_sql("frame", engine, index=False)
    frame.to_sql("frame", engine, index=False, if_exists="replace")
    frame.to_sql("frame", engine, index=False, if_exists="append", method="multi")
    for result in (
        pd.read_sql_table("frame", engine).sort_values("score"),
        pd.read_sql_table("lines", engine, "sales"),
        pd.read_sql(sa.text("SELECT * FROM orders WHERE total > :least ORDER BY id"), engine, params={"least": 1}),
    ):
        print(result.to_csv(index=False), dict(result.dtypes))
    with engine.connect().execution_options(stream_results=True) as connection:
        print([len(chunk) for chunk in pd.read_sql("SELECT * FROM generate_series(1, 2500)", connection, chunksize=1000)])


database = sa.create_engine(sys.argv[1].replace("postgres:", "postgresql+psycopg:", 1), pool_pre_ping=True)
reflect(database)
move_frames(database)
