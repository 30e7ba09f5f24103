"""Writes the warehouse pyiceberg/ with pyiceberg's SQL catalog, and what pyiceberg reads from it as pyiceberg.json.

The JSON gives each table's rows at each snapshot, and under "latest", with values as PostgreSQL prints them.
Run it from this folder, with pyiceberg[sql-sqlite,pyiceberg-core] and pyarrow installed.
"""

import datetime
import decimal
import json
import math
import shutil
import tempfile
import uuid
from typing import Any

import pyarrow as pa
from pyarrow import parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import DayTransform, MonthTransform, TruncateTransform
from pyiceberg.types import DecimalType, DoubleType, IntegerType, LongType, StringType

WAREHOUSE = "pyiceberg"


def append(table: Any, *rows: list[Any]) -> None:
    schema = table.schema().as_arrow()
    table.append(pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema))


def write_types(catalog: Any) -> None:
    """Every type, each also as a partition value, and then every kind of schema change."""
    scalars = {
        "flag": (pa.bool_(), True),
        "small": (pa.int32(), -7),
        "single": (pa.float32(), 1.5),
        "price": (pa.decimal128(7, 2), decimal.Decimal("-12.50")),
        "day": (pa.date32(), datetime.date(1969, 12, 30)),
        "clock": (pa.time64("us"), datetime.time(1, 2, 3, 4)),
        "moment": (pa.timestamp("us"), datetime.datetime(1960, 1, 2, 3, 4, 5, 6)),
        "instant": (pa.timestamp("us", "UTC"), datetime.datetime(2024, 2, 29, 23, 59, 59, 999999, datetime.UTC)),
        "word": (pa.string(), ""),
        "raw": (pa.binary(), b"\x00\xff"),
    }
    others = {
        "code": (pa.binary(2), b"ab"),
        "key": (pa.uuid(), uuid.UUID(int=2**127 + 5).bytes),
        "numbers": (pa.list_(pa.int32()), [1, None]),
        "counts": (pa.map_(pa.string(), pa.int32()), [("a", 1)]),
        "point": (pa.struct([("x", pa.int32()), ("y", pa.string())]), {"x": 1, "y": "one"}),
    }
    columns = scalars | others
    schema = pa.schema([("id", pa.int64()), *((name, kind) for name, (kind, _) in columns.items())])
    table = catalog.create_table("shop.types", schema, properties={"write.object-storage.enabled": "true",
                                                                   "write.object-storage.partitioned-paths": "false"})
    rows: list[list[Any]] = [[1, *(value for _, value in columns.values())], [2, *(None for _ in columns)]]
    append(table, *rows)
    with table.update_spec() as spec:
        for name in scalars:
            spec.add_identity(name)
    append(table, *([row[0] + 2, *row[1:]] for row in rows))
    with table.update_schema() as update:
        update.update_column("small", LongType()).update_column("single", DoubleType()).update_column("price", DecimalType(20, 2))
        update.update_column("numbers.element", LongType()).rename_column("point.x", "z").delete_column("point.y")
        update.delete_column("code").rename_column("counts", "tally")
    with table.update_schema() as update:
        update.add_column(("point", "y"), StringType()).add_column("code", IntegerType())


def write_orders(catalog: Any) -> None:
    """Partitions that change, with no statistics; deletes, an overwrite and a rollback."""
    schema = pa.schema([("id", pa.int64()), ("region", pa.string()), ("placed", pa.timestamp("us"))])
    table = catalog.create_table("shop.orders", schema, properties={"write.metadata.metrics.default": "none"})
    with table.update_spec() as spec:
        spec.add_field("placed", DayTransform(), "day").add_field("region", TruncateTransform(2), "prefix")
    at = datetime.datetime.fromisoformat
    append(table, [1, "east", at("2024-01-31 23:59:59.999999")], [2, "eastern", at("2024-01-31")], [3, None, at("1969-12-31 12:00")])
    kept = table.current_snapshot().snapshot_id
    with table.update_spec() as spec:
        spec.remove_field("day").remove_field("prefix").add_field("id", TruncateTransform(10), "tens")
        spec.add_field("placed", MonthTransform(), "month")
    append(table, [19, "west", at("2024-02-29 23:00")], [-1, "west", None])
    table.delete("id = 2")
    table.manage_snapshots().rollback_to_snapshot(kept).commit()
    append(table, [4, "north", at("2024-12-31")])


def write_imported(catalog: Any) -> None:
    """Format version 1, and a file with no field ids, whose columns then swap names."""
    rows = pa.table({"a": [1, 2], "b": [10, 20], "score": [0.5, float("nan")], "point": [{"x": 1}, None]})
    table = catalog.create_table("shop.imported", rows.schema, properties={"format-version": "1"})
    parquet.write_table(rows, f"{table.location()}/plain.parquet")
    table.add_files([f"{table.location()}/plain.parquet"])
    table.update_schema().rename_column("a", "c").rename_column("point.x", "y").commit()
    append(table, [3, 30, 2.5, {"y": 3}])


def write_recreated(catalog: Any) -> None:
    """A table dropped without its files, whose successor has fewer versions."""
    table = catalog.create_table("shop.recreated", pa.schema([("old", pa.int64())]))
    append(table, [1])
    append(table, [2])
    catalog.drop_table("shop.recreated")
    append(catalog.create_table("shop.recreated", pa.schema([("new", pa.string())])), ["x"])


def text(name: str, value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f").rstrip("0").rstrip(".") + ("+00" if value.tzinfo else "")
    if name == "numbers":
        return "{" + ",".join(text("", n) for n in value) + "}"
    if isinstance(value, list | dict):
        return json.dumps(dict(value), sort_keys=True)
    return "NaN" if isinstance(value, float) and math.isnan(value) else str(value)


def read(scan: Any) -> list[str]:
    return sorted(" ".join(f"{name}={text(name, value)}" for name, value in row.items()) for row in scan.to_arrow().to_pylist())


def main() -> None:
    shutil.rmtree(WAREHOUSE, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        catalog = SqlCatalog("test", uri=f"sqlite:///{scratch}/catalog.db", warehouse=WAREHOUSE)
        catalog.create_namespace("shop")
        catalog.create_table("shop.empty", pa.schema([("id", pa.int64())]))
        for write in (write_types, write_orders, write_imported, write_recreated):
            write(catalog)
        expected = {}
        for identifier in catalog.list_tables("shop"):
            table = catalog.load_table(identifier)
            snapshots = {str(s.snapshot_id): read(table.scan(snapshot_id=s.snapshot_id)) for s in table.snapshots()}
            expected[identifier[-1]] = snapshots | {"latest": read(table.scan())}
    with open(f"{WAREHOUSE}.json", "w") as out:
        json.dump(expected, out, indent=1)


if __name__ == "__main__":
    main()
