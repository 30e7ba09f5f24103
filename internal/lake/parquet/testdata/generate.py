"""Writes the Parquet files here with pyarrow, and what pyarrow reads from them, in PostgreSQL's notation."""

import datetime
import decimal
import gzip
import json
import math
import pathlib
import random
import uuid
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

HERE = pathlib.Path(__file__).parent
ROWS = 120
rng = random.Random(5)


def maybe(make: Callable[[], Any]) -> Any:
    return None if rng.random() < 0.2 else make()


def some(make: Callable[[], Any]) -> list[Any]:
    return [maybe(make) for _ in range(rng.choice([0, 1, 2, 5]))]


def between(least: int, greatest: int) -> Callable[[], int]:
    return lambda: rng.choice([least, greatest, rng.randint(least, greatest), rng.randint(0, 9)])


def word() -> str:
    return rng.choice(["", "lake", "lakeside", "tarn", 'a "b"\\', "żółw", "湖" * 20])


def real() -> float:
    return rng.choice([0.0, -1.5, 0.25, 1024.0, 2.0**-24, math.inf, -math.inf, math.nan])


def exact(precision: int, scale: int) -> Callable[[], decimal.Decimal]:
    return lambda: decimal.Decimal(f"{between(1 - 10**precision, 10**precision - 1)()}e-{scale}")


small = between(-99, 99)
point = pa.struct([("x", pa.int32()), ("label", pa.string()), ("at", pa.timestamp("us")), ("raw", pa.binary())])


def make_point() -> dict[str, Any]:
    return {"x": maybe(small), "label": maybe(word), "at": maybe(between(0, 10**15)), "raw": maybe(lambda: b"\0\xff")}


COLUMNS: list[tuple[str, str, Any, Callable[[], Any]]] = [
    ("bool", "boolean", pa.bool_(), lambda: rng.random() < 0.5),
    ("i8", "smallint", pa.int8(), between(-128, 127)),
    ("i16", "smallint", pa.int16(), between(-(2**15), 2**15 - 1)),
    ("i32", "integer", pa.int32(), between(-(2**31), 2**31 - 1)),
    ("i64", "bigint", pa.int64(), between(-(2**63), 2**63 - 1)),
    ("u8", "smallint", pa.uint8(), between(0, 255)),
    ("u16", "integer", pa.uint16(), between(0, 2**16 - 1)),
    ("u32", "bigint", pa.uint32(), between(0, 2**32 - 1)),
    ("u64", "numeric(20,0)", pa.uint64(), between(0, 2**64 - 1)),
    ("f16", "real", pa.float16(), real),
    ("f32", "real", pa.float32(), real),
    ("f64", "double precision", pa.float64(), real),
    ("d5", "numeric(5,2)", pa.decimal128(5, 2), exact(5, 2)),
    ("d18", "numeric(18,0)", pa.decimal128(18, 0), exact(18, 0)),
    ("d38", "numeric(38,20)", pa.decimal128(38, 20), exact(38, 20)),
    ("text", "text", pa.string(), word),
    ("bytes", "bytea", pa.binary(), lambda: rng.randbytes(rng.randint(0, 4))),
    ("fixed", "bytea", pa.binary(3), lambda: rng.randbytes(3)),
    ("uuid", "uuid", pa.uuid(), lambda: bytes([rng.randint(0, 255)] * 16)),
    ("json", "jsonb", pa.json_(), lambda: rng.choice(['{"bb":1,"a":[]}', '{"a":[], "bb":1}', "1e2"])),
    ("date", "date", pa.date32(), between(-100_000, 100_000)),
    ("time_ms", "time without time zone", pa.time32("ms"), between(0, 86_399_999)),
    ("time_ns", "time without time zone", pa.time64("ns"), between(0, 86_399_999_999_999)),
    ("ts_ms", "timestamp without time zone", pa.timestamp("ms"), between(-(10**12), 10**13)),
    ("ts_ns", "timestamp without time zone", pa.timestamp("ns"), between(1 - 10**18, 10**18)),
    ("ts_utc", "timestamp with time zone", pa.timestamp("us", "UTC"), between(-(10**15), 10**16)),
    ("ints", "integer[]", pa.list_(pa.int32()), lambda: some(small)),
    ("words", "text[]", pa.list_(pa.string()), lambda: some(word)),
    ("grid", "jsonb", pa.list_(pa.list_(pa.float64())), lambda: some(lambda: some(real))),
    ("point", "jsonb", point, make_point),
    ("points", "jsonb", pa.list_(point), lambda: some(make_point)),
    ("map", "jsonb", pa.map_(pa.int32(), pa.list_(pa.bool_())), lambda: {small(): maybe(lambda: some(bool)) for _ in some(int)}),
]


def as_json(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_map(kind):
        return {str(key): as_json(item, kind.item_type) for key, item in value}
    if pa.types.is_list(kind):
        return [as_json(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return {field.name: as_json(value[field.name], field.type) for field in kind}
    if isinstance(value, datetime.datetime) and value.microsecond:
        return value.isoformat().rstrip("0")
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return "\\x" + value.hex() if isinstance(value, bytes) else value


def as_text(value: Any, kind: Any, sql_type: str) -> str | None:
    if value is None:
        return None
    if sql_type.endswith("[]"):
        return "{" + ",".join("NULL" if item is None else json.dumps(item, ensure_ascii=False) for item in value) + "}"
    if sql_type == "jsonb" and not isinstance(value, str):
        return json.dumps(as_json(value, kind))
    return str(value if isinstance(value, datetime.datetime | uuid.UUID) else as_json(value, kind))


def texts(values: Any, sql_type: str) -> list[str | None]:
    if getattr(values.type, "unit", "") == "ns":
        unit = pa.timestamp("us") if pa.types.is_timestamp(values.type) else pa.time64("us")
        values = pa.array([n if n is None else n // 1000 for n in values.cast(pa.int64()).to_pylist()], unit)
    return [as_text(value, values.type, sql_type) for value in values.to_pylist()]


def main() -> None:
    table = pa.table({name: pa.array([maybe(make) for _ in range(ROWS)], kind) for name, _, kind, make in COLUMNS})
    delta = {name: "DELTA_BINARY_PACKED" for name in ["i8", "i32", "i64", "u64", "d5", "ts_ns", "ints.list.element"]}
    delta |= {name: "BYTE_STREAM_SPLIT" for name in ["f16", "f32", "f64", "u32", "d38", "date"]}
    delta |= {"text": "DELTA_BYTE_ARRAY", "fixed": "DELTA_BYTE_ARRAY", "bytes": "DELTA_LENGTH_BYTE_ARRAY", "bool": "RLE"}
    paged = {"data_page_size": 1, "write_batch_size": 40, "row_group_size": 100}
    variants: dict[str, dict[str, Any]] = {
        "snappy": {},
        "zstd_indexed": {"compression": "zstd", "write_page_index": True, "write_page_checksum": True, **paged},
        "gzip_delta": {"compression": "gzip", "data_page_version": "2.0", "use_dictionary": False, "column_encoding": delta,
                       "store_decimal_as_integer": True},
        "lz4_plain": {"compression": "lz4", "use_dictionary": False, "use_compliant_nested_type": False},
        "brotli": {"compression": "brotli", "data_page_version": "2.0", "dictionary_pagesize_limit": 16, **paged,
                   "write_statistics": False},
    }  # fmt: skip
    for variant, options in variants.items():
        pq.write_table(table, HERE / f"{variant}.parquet", store_schema=False, **options)
    pq.write_table(table.select(["ts_ms", "ts_ns"]), HERE / "int96.parquet", use_deprecated_int96_timestamps=True)
    read = pq.read_table(HERE / "snappy.parquet", arrow_extensions_enabled=True)
    expected = {name: {"type": sql_type, "values": texts(read[name], sql_type)} for name, sql_type, _, _ in COLUMNS}
    (HERE / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    main()
