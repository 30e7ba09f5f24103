"""Writes lake tables with pypaimon or pyiceberg, and reads them back with the same library.

The arguments are the format, the warehouse and a scratch directory. Each line of input is a JSON request and gets one
line of JSON in reply. S3 is reached through the AWS variables.
"""

import contextlib
import json
import os
import random
import sys
import traceback
from typing import Any
from unittest import mock

import numpy
import pyarrow
import pyarrow.compute

Row = dict[str, Any]

ITEMS = pyarrow.schema([
    pyarrow.field("id", pyarrow.int64(), nullable=False), ("region", pyarrow.string()), ("shop", pyarrow.int32()),
    ("score", pyarrow.int64()), ("title", pyarrow.string()), ("body", pyarrow.string()),
])
DOCUMENTS = pyarrow.schema([("id", pyarrow.int64()), ("embedding", pyarrow.list_(pyarrow.float32())), ("content", pyarrow.string())])
REGIONS = ["north", "south", "east/west"]


class Paimon:
    def __init__(self, warehouse: str) -> None:
        import pypaimon

        options = {"warehouse": warehouse}
        if warehouse.startswith("s3:"):
            options |= {
                "fs.s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "fs.s3.region": os.environ["AWS_REGION"],
                "fs.s3.accessKeyId": os.environ["AWS_ACCESS_KEY_ID"], "fs.s3.accessKeySecret": os.environ["AWS_SECRET_ACCESS_KEY"],
                "fs.s3.path-style-access": "true",
            }
        self.catalog = pypaimon.CatalogFactory.create(options)

    def actions(self, kind: str) -> list[str]:
        return {"primary-key": ["update"], "evolution": ["update", "update", "delete"]}.get(kind, [])

    def create(self, name: str, kind: str, schema: pyarrow.Schema) -> None:
        import pypaimon

        self.catalog.create_database(name.split(".")[0], True)
        self.catalog.drop_table(name, True)
        settings: dict[str, dict[str, Any]] = {
            "append": {},
            "partitioned": {"partition_keys": ["region"]},
            "primary-key": {"primary_keys": ["id"], "options": {"bucket": "2"}},
            "evolution": {"options": dict.fromkeys(["row-tracking.enabled", "data-evolution.enabled", "deletion-vectors.enabled"], "true")},
        }
        self.catalog.create_table(name, pypaimon.Schema.from_pyarrow_schema(schema, **settings[kind]), False)

    def schema(self, name: str) -> pyarrow.Schema:
        from pypaimon.schema.data_types import PyarrowFieldParser

        return PyarrowFieldParser.from_paimon_schema(self.catalog.get_table(name).fields)

    def write(self, name: str, rows: pyarrow.Table, overwrite: bool = False) -> None:
        builder = self.catalog.get_table(name).new_batch_write_builder()
        if overwrite:
            builder = builder.overwrite()
        writer = builder.new_write()
        writer.write_arrow(rows)
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()

    def update(self, name: str, rows: pyarrow.Table, columns: list[str]) -> None:
        table = self.catalog.get_table(name)
        if table.primary_keys:
            self.write(name, rows)
            return
        builder = table.new_batch_write_builder()
        builder.new_commit().commit(builder.new_update().with_update_type(columns).upsert_by_arrow_with_key(rows, ["id"]))

    def delete(self, name: str, ids: list[int]) -> None:
        builder = self.catalog.get_table(name).new_batch_write_builder()
        update = builder.new_update()
        builder.new_commit().commit(update.delete_by_predicate(update.new_predicate_builder().is_in("id", ids)))

    def add_column(self, name: str, column: str) -> None:
        from pypaimon.schema.data_types import AtomicType
        from pypaimon.schema.schema_change import SchemaChange

        self.catalog.alter_table(name, [SchemaChange.add_column(column, AtomicType("BIGINT"))])

    def roll_back(self, name: str, snapshot: int) -> None:
        self.catalog.get_table(name).rollback_to(snapshot)

    def snapshot(self, name: str) -> int:
        latest = self.catalog.get_table(name).snapshot_manager().get_latest_snapshot()
        return int(latest.id) if latest else 0

    def read(self, name: str) -> list[Row]:
        builder = self.catalog.get_table(name).new_read_builder()
        rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
        return [] if rows is None else list(rows.to_pylist())


class Iceberg:
    def __init__(self, warehouse: str, scratch: str) -> None:
        from pyiceberg.catalog.sql import SqlCatalog

        self.warehouse, options = warehouse, {}
        if warehouse.startswith("s3:"):
            options = {
                "s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"],
                "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"], "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
            }
        self.catalog = SqlCatalog("lake", uri=f"sqlite:///{scratch}/catalog.db", warehouse=warehouse, **options)

    def actions(self, _: str) -> list[str]:
        return ["update", "delete"]

    def create(self, name: str, kind: str, schema: pyarrow.Schema) -> None:
        self.catalog.create_namespace_if_not_exists(name.split(".")[0])
        if self.catalog.table_exists(name):
            self.catalog.purge_table(name)
        table = self.catalog.create_table(name, schema)
        if kind == "partitioned":
            with table.update_spec() as spec:
                spec.add_identity("region")

    def schema(self, name: str) -> pyarrow.Schema:
        return self.catalog.load_table(name).schema().as_arrow()

    def write(self, name: str, rows: pyarrow.Table, overwrite: bool = False) -> None:
        table = self.catalog.load_table(name)
        (table.overwrite if overwrite else table.append)(rows)

    def update(self, name: str, rows: pyarrow.Table, _: list[str]) -> None:
        from pyiceberg.expressions import In

        self.catalog.load_table(name).overwrite(rows, overwrite_filter=In("id", rows["id"].to_pylist()))

    def delete(self, name: str, ids: list[int]) -> None:
        from pyiceberg.expressions import In

        self.catalog.load_table(name).delete(In("id", ids))

    def add_column(self, name: str, column: str) -> None:
        from pyiceberg.types import LongType

        with self.catalog.load_table(name).update_schema() as schema:
            schema.add_column(column, LongType())

    def roll_back(self, name: str, snapshot: int) -> None:
        self.catalog.load_table(name).manage_snapshots().rollback_to_snapshot(snapshot).commit()

    def snapshot(self, name: str) -> int:
        current = self.catalog.load_table(name).current_snapshot()
        return int(current.snapshot_id) if current else 0

    def read(self, name: str) -> list[Row]:
        return list(self.catalog.load_table(name).scan().to_arrow().to_pylist())


class History:
    """A table that goes through every action that its kind allows, in a seeded order, again and again."""

    def __init__(self, lake: Paimon | Iceberg, name: str, kind: str, seed: int) -> None:
        self.lake, self.name, self.kind, self.random = lake, name, kind, random.Random(seed)
        self.made = 0
        self.rows: list[Row] = []
        self.snapshots: list[int] = []
        self.plan = ["append", "append"]
        lake.create(name, kind, ITEMS)

    def invent(self, ids: list[int]) -> pyarrow.Table:
        schema, rows = self.lake.schema(self.name), []
        for key in ids:
            self.made += 1
            row = {
                "id": key, "region": REGIONS[key % len(REGIONS)], "shop": self.random.choice([None, 1, 2, 3, 4]),
                "score": self.made * 7919 % 100003, "title": self.random.choice([None, "", f"título {self.made}"]),
                "body": f"body {self.made} " * self.random.randrange(1, 9),
            }
            rows.append({name: row.get(name, self.made) for name in schema.names})
        return pyarrow.Table.from_pylist(rows, schema)

    def fresh(self) -> pyarrow.Table:
        return self.invent(list(range(self.made + 1, self.made + 1 + self.random.choice([2, 30, 60]))))

    def chosen(self) -> list[int]:
        ids = sorted(row["id"] for row in self.rows)
        return self.random.sample(ids, (len(ids) + 3) // 4)

    def step(self) -> str:
        if not self.plan:
            self.plan = ["append", "append", "overwrite", "add column", "roll back", "create again", *self.lake.actions(self.kind)]
            self.random.shuffle(self.plan)
        action, lake, name = self.plan.pop(), self.lake, self.name
        if action == "update" and self.rows:
            lake.update(name, self.invent(self.chosen()), self.random.choice([["body"], ["score", "title"], ["shop", "body"]]))
        elif action == "delete" and self.rows:
            lake.delete(name, self.chosen())
        elif action == "add column":
            lake.add_column(name, f"extra_{len(lake.schema(name))}")
        elif action == "roll back" and len(self.snapshots) > 1:
            del self.snapshots[self.random.randrange(1, len(self.snapshots)):]
            lake.roll_back(name, self.snapshots[-1])
        else:
            if action == "create again":
                lake.create(name, self.kind, ITEMS)
                self.snapshots = []
            elif action != "overwrite":
                action = "append"
            lake.write(name, self.fresh(), action == "overwrite")
        if (snapshot := lake.snapshot(name)) not in self.snapshots:
            self.snapshots.append(snapshot)
        self.rows = lake.read(name)
        return action


def items(ids: Any, seed: int, words: int) -> pyarrow.Table:
    """Makes many rows quickly. Scores are distinct for one seed, and a body is random words of a small language."""
    generator = numpy.random.default_rng([seed, int(ids[0])])
    language = random.Random(0)
    lexicon = pyarrow.array(["".join(language.choices("etaoinshrdlucm", k=language.randrange(3, 11))) for _ in range(8192)])

    def text(length: int) -> pyarrow.Array:
        chosen = lexicon.take(generator.integers(0, len(lexicon), len(ids) * length, dtype=numpy.int16))
        offsets = numpy.arange(len(ids) + 1, dtype=numpy.int32) * length
        return pyarrow.compute.binary_join(pyarrow.ListArray.from_arrays(offsets, chosen), " ")

    regions = pyarrow.array(REGIONS).take(ids % len(REGIONS))
    shops, scores = generator.integers(0, 100, len(ids), dtype=numpy.int32), (ids * 2654435761 + seed) % 4294967311
    return pyarrow.Table.from_arrays([ids, regions, shops, scores, text(2), text(words)], schema=ITEMS)


def shortcuts() -> contextlib.ExitStack:
    """Spares pypaimon two loops over each row, for a large write of distinct ids to a primary-key table.

    Its own hash functions run on whole arrays, and the rows need no merging.
    """
    from pypaimon.write import row_key_extractor as keys
    from pypaimon.write.writer.key_value_data_writer import KeyValueDataWriter

    by_rows = keys.FixedBucketRowKeyExtractor._extract_buckets_batch

    def buckets(extractor: Any, rows: pyarrow.RecordBatch) -> list[int]:
        ids = rows["id"].to_numpy().astype(numpy.uint64)
        state = numpy.full_like(ids, keys._DEFAULT_SEED)
        for word in [0, 0, ids & 0xFFFFFFFF, ids >> 32]:
            state = keys._mix_h1(state, keys._mix_k1(word))
        hashes = keys._fmix(state, 16).astype(numpy.int32).astype(numpy.int64)
        found: list[int] = (abs(hashes) % extractor.num_buckets).tolist()
        assert found[:100] == by_rows(extractor, rows.slice(0, 100))
        return found

    stack = contextlib.ExitStack()
    stack.enter_context(mock.patch.object(keys.FixedBucketRowKeyExtractor, "_extract_buckets_batch", buckets))
    stack.enter_context(mock.patch.object(KeyValueDataWriter, "_merge_pending_by_pk", lambda _, rows: rows))
    return stack


def answer(lake: Paimon | Iceberg, histories: dict[str, History], request: dict[str, Any]) -> dict[str, Any]:
    operation, name, reply = request["operation"], request["table"], {}
    first, count, seed = request["first"], request["rows"], request["seed"]
    if operation == "start":
        histories[name] = History(lake, name, request["kind"], seed)
    elif operation == "step":
        history = histories[name]
        action, columns = history.step(), lake.schema(name).names
        rows = [["NULL" if row[column] is None else str(row[column]) for column in columns] for row in history.rows]
        reply = {"action": action, "columns": columns, "rows": rows}
    elif operation == "create":
        lake.create(name, request["kind"], ITEMS)
    elif operation == "append":
        with shortcuts() if count > 100_000 else contextlib.ExitStack():
            lake.write(name, items(numpy.arange(first, first + count), seed, request["words"]))
    elif operation == "scatter":
        lake.write(name, items(numpy.random.default_rng(seed).choice(first, count, replace=False), seed, request["words"]))
    elif operation == "documents":
        if first == 1:
            lake.create(name, "evolution", DOCUMENTS)
        documents = [{"id": n, "embedding": [n / 10, 0.2, 0.3, 0.4], "content": f"document {n}"} for n in range(first, first + count)]
        lake.write(name, pyarrow.Table.from_pylist(documents, lake.schema(name)))
    return reply | {"snapshot": lake.snapshot(name)}


def main() -> None:
    # Whatever a library prints goes to standard error, and so stays out of the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    name, warehouse, scratch = sys.argv[1:]
    lake = Paimon(warehouse) if name == "paimon" else Iceberg(warehouse, scratch)
    histories: dict[str, History] = {}
    for line in sys.stdin:
        try:
            reply = answer(lake, histories, json.loads(line))
        except Exception:  # noqa: BLE001 (the caller reports it)
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
