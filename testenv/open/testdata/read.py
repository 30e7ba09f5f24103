"""Reads each request in a JSON file with pyarrow or pyiceberg, and prints a line of JSON with its columns and rows as text."""

import decimal
import json
import sys
import uuid
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.orc
import pyarrow.parquet
from pyiceberg.table import StaticTable


def counted(kind: Any) -> Any:
    """Returns the type with dates and times as the integers that hold them, since Python's own have a narrower range."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(counted(kind.value_type))
    if pa.types.is_date(kind):
        return pa.int32()
    return pa.int64() if pa.types.is_temporal(kind) else kind


def spell(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ",".join(spell(element) for element in value) + "]"
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, str | uuid.UUID):
        return str(value)
    return json.dumps(value)


def spell_column(column: Any) -> list[str]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", column.type.tz))
    column = column.cast(counted(column.type))
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type) or column.type in (pa.string(), pa.large_string()):
        return list(column.cast(pa.string()).fill_null("null").to_numpy())
    return [spell(value) for value in column.to_pylist()]


def read(request: dict[str, Any]) -> Any:
    path, least = request["path"], request["least"]
    if request["format"] == "orc":
        rows = pyarrow.orc.read_table(path)
        return rows.filter(pyarrow.compute.field("id") >= least) if least else rows
    if request["format"] == "parquet":
        return pyarrow.parquet.read_table(path, page_checksum_verification=True, filters=[("id", ">=", least)] if least else None)
    table = StaticTable.from_metadata(path, request["properties"] or {})
    return table.scan(snapshot_id=request["snapshot"], row_filter=f"id >= {least}" if least else "true").to_arrow()


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as requests:
        for request in json.load(requests):
            table = read(request)
            rows = list(zip(*(spell_column(column) for column in table.columns), strict=True))
            print(json.dumps({"columns": table.column_names, "rows": rows}))


main()
