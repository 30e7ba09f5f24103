"""Writes the ORC files in this folder with pyarrow, and what pyarrow reads back from them as expected.json.gz.

The files in FILES hold the same rows, in different encodings. Values are written as PostgreSQL prints them.
Run it from this folder, with pyarrow installed.
"""

import datetime
import decimal
import gzip
import io
import json
import math
import random
from typing import Any

import pyarrow as pa
from pyarrow import orc

ROWS = 700
FILES: dict[str, dict[str, Any]] = {
    "none": {"compression": "uncompressed", "dictionary_key_size_threshold": 0.5},
    "zlib_v1": {"compression": "zlib", "file_version": "0.11", "dictionary_key_size_threshold": 0.5},
    "snappy": {"compression": "snappy", "row_index_stride": 10000},
    "lz4": {"compression": "lz4", "compression_strategy": "compression"},
    "zstd": {"compression": "zstd", "dictionary_key_size_threshold": 1.0},
}


def table() -> Any:
    rng = random.Random(1)
    epoch = datetime.datetime(1970, 1, 1)

    def column(kind: Any, value: Any, nulls: float = 0.2) -> Any:
        return pa.array([None if rng.random() < nulls else value(i) for i in range(ROWS)], kind)

    def moment(i: int) -> datetime.datetime:
        return epoch + datetime.timedelta(days=(i - 350) * 100, seconds=i + 5, microseconds=rng.choice([0, 1, 999, 1000, 500000]))

    def wide(i: int) -> decimal.Decimal:
        return decimal.Decimal(f"{rng.choice('+-')}{'9' * (i % 38 + 1)}e-5")

    point = pa.struct([("x", pa.int32()), ("label", pa.string()), ("tags", pa.list_(pa.string()))])
    return pa.table(
        {
            "id": column(pa.int64(), lambda i: i, 0),
            "flag": column(pa.bool_(), lambda i: i % 3 == 0 or i > 500),
            "tiny": column(pa.int8(), lambda i: rng.randrange(-128, 128) if i < 300 else -7),
            "small": column(pa.int16(), lambda i: (i // 5) * -3),
            "outliers": column(pa.int32(), lambda i: 2_000_000_000 if i % 97 == 50 else rng.randrange(-20, 20), 0),
            "falling": column(pa.int64(), lambda i: -i * i - rng.randrange(2), 0),
            "widths": column(pa.int64(), lambda i: rng.randrange(-(1 << (i // 11)), 1 << (i // 11)), 0.5),
            "single": column(pa.float32(), lambda i: i / 4),
            "double": column(pa.float64(), lambda i: float("nan") if i == 333 else i / 8 - 40),
            "word": column(pa.string(), lambda i: rng.choice(["", "tarn", "湖", "fjörd"])),
            "line": column(pa.string(), lambda i: f"line {i:04}" + "é" * (i % 5) + "." * (70_000 if i in (10, 420) else 0)),
            "raw": column(pa.binary(), lambda i: bytes([i % 256, 0, 255][: i % 4])),
            "price": column(pa.decimal128(10, 2), lambda i: decimal.Decimal(i * 35 - 9000).scaleb(-2)),
            "huge": column(pa.decimal128(38, 5), wide),
            "day": column(pa.date32(), lambda i: moment(i).date()),
            "moment": column(pa.timestamp("us"), moment),
            "instant": column(pa.timestamp("us", "UTC"), moment),
            "nothing": column(pa.int32(), lambda i: 0, 1),
            "numbers": column(pa.list_(pa.int32()), lambda i: [None if j == 2 else i + j for j in range(i % 5)]),
            "grid": column(pa.list_(pa.list_(pa.int64())), lambda i: [None if j == 1 else [i] * j for j in range(i % 4)]),
            "counts": column(pa.map_(pa.string(), pa.int32()), lambda i: [(f"k{j}", j or None) for j in range(i % 3)]),
            "point": column(point, lambda i: {"x": i if i % 4 else None, "label": f'"{i % 7}', "tags": ["a"] * (i % 3) or None}),
        }
    )


def text(name: str, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else repr(value).removesuffix(".0")
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S.%f").rstrip("0").rstrip(".") + ("+00" if value.tzinfo else "")
    if name == "numbers":
        return "{" + ",".join("NULL" if n is None else str(n) for n in value) + "}"
    if name == "point":
        value = dict(sorted(value.items(), key=lambda member: len(member[0])))
    if isinstance(value, list | dict):
        return json.dumps(dict(value) if name == "counts" else value)
    return str(value)


def write_zoned(rows: Any) -> dict[str, list[str | None]]:
    """Writes a file whose stripe names a zone with summer time, which pyarrow has no option for."""
    fine = pa.array([i * 1_000_000_007 for i in range(ROWS)], pa.timestamp("ns"))
    out = io.BytesIO()
    orc.write_table(pa.table({"zoned": rows["moment"], "fine": fine}), out, row_index_stride=100)
    assert out.getvalue().count(b"GMT") == 1
    with open("zoned.orc", "wb") as file:
        file.write(out.getvalue().replace(b"GMT", b"CET"))
    read = orc.read_table("zoned.orc")
    return {
        "zoned": [text("zoned", value) for value in read["zoned"].cast(pa.timestamp("us")).to_pylist()],
        "fine": [str(value % 1000) for value in read["fine"].cast(pa.int64()).to_pylist()],
    }


def main() -> None:
    rows = table()
    results = []
    for name, options in FILES.items():
        orc.write_table(rows, f"{name}.orc", **{"row_index_stride": 100, "batch_size": 250, "stripe_size": 1, **options})
        read = orc.read_table(f"{name}.orc")
        results.append({column: [text(column, value) for value in read[column].to_pylist()] for column in read.column_names})
    assert all(result == results[0] for result in results)
    results[0] |= write_zoned(rows)
    with open("expected.json.gz", "wb") as out:
        out.write(gzip.compress(json.dumps(results[0]).encode(), mtime=0))


if __name__ == "__main__":
    main()
