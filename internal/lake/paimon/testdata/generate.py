"""Writes tables with pypaimon, or records the rows that it reads from them. See README.md."""

import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory, Schema

EVOLUTION = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
PLAIN = [("p", pa.int32()), ("k", pa.int32()), ("t", pa.string())]


def create(catalog: Any, name: str, fields: Any, **arguments: Any) -> Any:
    catalog.create_table(f"d.{name}", Schema.from_pyarrow_schema(pa.schema(fields), **arguments), False)
    return catalog.get_table(f"d.{name}")


def append(table: Any, fields: Any, rows: list[tuple[Any, ...]]) -> None:
    builder = table.new_batch_write_builder()
    writer = builder.new_write()
    writer.write_arrow(pa.table([list(values) for values in zip(*rows, strict=True)], schema=pa.schema(fields)))
    builder.new_commit().commit(writer.prepare_commit())
    writer.close()


def update(table: Any, name: str, row_ids: list[int], values: Any) -> None:
    builder = table.new_batch_write_builder()
    rows = pa.table({"_ROW_ID": pa.array(row_ids, pa.int64()), name: values})
    builder.new_commit().commit(builder.new_update().with_update_type([name]).update_by_arrow_with_row_id(rows))


def write(catalog: Any) -> None:
    catalog.create_database("d", True)
    table = create(catalog, "evolved", PLAIN, partition_keys=["p"], options=EVOLUTION | {"deletion-vectors.enabled": "true"})
    for batch in range(4):
        append(table, PLAIN, [(batch % 2, k, f"t{k}") for k in range(4 * batch, 4 * batch + 4)])
    update(table, "t", [1, 6], pa.array(["new", None]))
    builder = table.new_batch_write_builder()
    builder.new_commit().commit(builder.new_update().delete_by_row_id([0, 7, 9]))

    fields = [("k", pa.int32()), ("b", pa.large_binary()), ("v", pa.list_(pa.float32(), 2))]
    options = EVOLUTION | {"blob.target-file-size": "60 b", "vector.file.format": "parquet"}
    table = create(catalog, "blobs", fields, options=options)
    append(table, fields, [(k, None if k == 2 else b"blob" * k, [k + 0.5, 1.5]) for k in range(7)])
    update(table, "b", [1, 5], pa.array([b"new", None], pa.large_binary()))

    table = create(catalog, "upserts", PLAIN, partition_keys=["p"], primary_keys=["p", "k"], options={"bucket": "2"})
    for batch in range(3):
        append(table, PLAIN, [(k % 2, k % 9, f"t{batch}.{k}") for k in range(5 * batch, 5 * batch + 22)])

    table = create(catalog, "nullable", PLAIN, primary_keys=["p", "k"], options={"bucket": "1", "primary-key.nullable": "true"})
    append(table, PLAIN, [(None, None, "a"), (None, 1, "a"), (0, None, "a")] + [(0, k, "a") for k in range(1100)])
    append(table, PLAIN, [(None, 1, "b"), (0, None, "b"), (1, 1, "b")])
    append(table, PLAIN, [(None, None, "c"), (1, None, "c")])


def spell(value: object) -> str:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    if isinstance(value, list):
        return "{" + ",".join(map(spell, value)) + "}"
    return "null" if value is None else str(value)


def record(catalog: Any, warehouse: Path, name: str) -> None:
    table = catalog.get_table("d." + name.split("$")[0])
    lines = []
    for snapshot in range(1, table.snapshot_manager().get_latest_snapshot().id + 1):
        builder = table.copy({"scan.snapshot-id": str(snapshot)}).new_read_builder()
        if "$" in name:
            builder = builder.with_projection([*table.field_names, "_ROW_ID", "_SEQUENCE_NUMBER"])
        for row in builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist():
            lines.append(f"{snapshot} " + "|".join(map(spell, row.values())) + "\n")
    (warehouse / f"{name}.rows").write_text("".join(lines))


if __name__ == "__main__":
    opened = CatalogFactory.create({"warehouse": sys.argv[2]})
    if sys.argv[1] == "write":
        write(opened)
    else:
        for table_name in ("evolved$row_tracking", "blobs", "upserts", "nullable"):
            record(opened, Path(sys.argv[2]), table_name)
