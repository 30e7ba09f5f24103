// Writes tables with seeded histories into the warehouse named by the argument, and beside each the rows that Paimon
// reads at every snapshot. See README.md.

import java.math.BigDecimal;
import java.nio.file.*;
import java.util.*;
import org.apache.paimon.append.dataevolution.DataEvolutionRowIdReassigner;
import org.apache.paimon.catalog.*;
import org.apache.paimon.data.*;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.schema.*;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.*;
import org.apache.paimon.table.source.*;
import org.apache.paimon.types.*;

public class Generate {
    static Catalog catalog;
    static String warehouse;
    static final RowKind[] ADDS = {RowKind.INSERT};
    static final RowKind[] ALL = {RowKind.INSERT, RowKind.INSERT, RowKind.INSERT, RowKind.UPDATE_AFTER, RowKind.UPDATE_BEFORE, RowKind.DELETE};

    public static void main(String[] args) throws Exception {
        warehouse = args[0];
        catalog = CatalogFactory.createCatalog(CatalogContext.create(new org.apache.paimon.fs.Path(warehouse)));
        catalog.createDatabase("d", true);
        String partial = "merge-engine=partial-update ", aggregate = "merge-engine=aggregation ";
        String groups = "fields.s.sequence-group=a,t fields.u,m.sequence-group=b,f ";
        keyed("deduplicate", ALL, "");
        keyed("thin_orc", ALL, "file.format=orc data-file.thin-mode=true");
        keyed("sequence", ALL, "sequence.field=s,u sequence.field.sort-order=descending");
        keyed("first_row", ADDS, "merge-engine=first-row write-only=false");
        keyed("vectors32", ALL, "deletion-vectors.enabled=true write-only=false");
        keyed("vectors64", ALL, "deletion-vectors.enabled=true deletion-vectors.bitmap64=true write-only=false index-file-in-data-file-dir=true");
        keyed("partial_remove", ALL, partial + "partial-update.remove-record-on-delete=true");
        keyed("partial_groups", ALL, partial + groups + "fields.a.aggregate-function=sum");
        keyed("partial_group_remove", ALL, partial + groups + "partial-update.remove-record-on-sequence-group=s");
        keyed("aggregates", ADDS, aggregate + functions("s=first_value u=first_non_null_value a=product b=bool_and t=listagg m=sum f=min"));
        keyed("retractions", ALL, aggregate + functions("s=last_value a=sum b=bool_or m=sum f=max") + "fields.b.ignore-retract=true fields.f.ignore-retract=true");
        keyed("aggregate_remove", new RowKind[] {RowKind.INSERT, RowKind.INSERT, RowKind.DELETE},
                aggregate + functions("a=sum t=listagg") + "fields.t.distinct=true aggregation.remove-record-on-delete=true");
        String partly = "write-only=false num-sorted-run.compaction-trigger=2 compaction.max-size-amplification-percent=100000 compaction.size-ratio=10 ";
        keyed("partly_compacted", ALL, partly + aggregate + functions("a=sum") + "sequence.field=s");
        keyed("vectors_merged", ALL, "deletion-vectors.enabled=true deletion-vectors.merge-on-read=true");
        partitioned("legacy_names", "partition.legacy-name=true");
        partitioned("cast_names", "partition.legacy-name=false file.format=orc");
        paged();
        new DataEvolutionRowIdReassigner((FileStoreTable) catalog.getTable(Identifier.create("d", "evolved"))).reassign();
        System.exit(0);
    }

    static String functions(String list) {
        return list.replaceAll("(\\w+)=", "fields.$1.aggregate-function=") + " ";
    }

    static FileStoreTable create(String name, Schema.Builder schema, String options) throws Exception {
        for (String option : options.trim().split(" +")) schema.option(option.split("=")[0], option.split("=")[1]);
        catalog.createTable(Identifier.create("d", name), schema.build(), false);
        return (FileStoreTable) catalog.getTable(Identifier.create("d", name));
    }

    /** Commits rows, after a compaction of bucket 0 if full is not null. */
    static void commit(FileStoreTable table, List<GenericRow> rows, boolean overwrite, Boolean full) throws Exception {
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        if (overwrite) builder.withOverwrite();
        try (BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(IOManager.create(System.getProperty("java.io.tmpdir")));
            for (GenericRow row : rows) write.write(row);
            if (full != null) write.compact(BinaryRow.EMPTY_ROW, 0, full);
            commit.commit(write.prepareCommit());
        }
    }

    static void keyed(String name, RowKind[] kinds, String options) throws Exception {
        Schema.Builder schema = Schema.newBuilder().column("g", DataTypes.STRING()).column("k", DataTypes.INT())
                .column("s", DataTypes.INT()).column("u", DataTypes.INT()).column("a", DataTypes.BIGINT())
                .column("b", DataTypes.BOOLEAN()).column("t", DataTypes.STRING()).column("m", DataTypes.DECIMAL(20, 2))
                .column("f", DataTypes.FLOAT()).primaryKey("g", "k");
        FileStoreTable table = create(name, schema, "bucket=1 write-only=true " + options);
        Random random = new Random(name.hashCode());
        for (int step = 0; step < 8; step++) {
            if (step == 3) {
                commit(table.copy(Map.of("write-only", "false")), List.of(), false, true);
                continue;
            }
            List<GenericRow> rows = new ArrayList<>();
            for (int i = 0; i < (step == 0 ? 60 : name.startsWith("partly") ? 5 : 14); i++) {
                Object[] values = {BinaryString.fromString(List.of("", "é", "a long first part").get(random.nextInt(3))), random.nextInt(12) - 4,
                    random.nextInt(5), random.nextInt(3), (long) random.nextInt(9) - 3, random.nextBoolean(),
                    BinaryString.fromString("t" + random.nextInt(4)), Decimal.fromBigDecimal(BigDecimal.valueOf(random.nextInt(999) - 400, 2), 20, 2),
                    random.nextInt(40) + 0.5f};
                for (int c = 2; c < values.length; c++) if (random.nextInt(4) == 0) values[c] = null;
                rows.add(GenericRow.ofKind(kinds[random.nextInt(kinds.length)], values));
            }
            commit(table, rows, step == 7, null);
        }
        record(name);
    }

    static void partitioned(String name, String options) throws Exception {
        Schema.Builder schema = Schema.newBuilder().column("t", DataTypes.STRING()).column("d", DataTypes.DATE())
                .column("at", DataTypes.TIMESTAMP(6)).column("m", DataTypes.DECIMAL(20, 2)).column("time", DataTypes.TIME(3))
                .column("r", DataTypes.ROW(DataTypes.FIELD(0, "x", DataTypes.INT()), DataTypes.FIELD(1, "y", DataTypes.INT())))
                .partitionKeys("t", "d", "at", "m");
        List<GenericRow> rows = new ArrayList<>();
        String[] texts = {"a/b=c: é%", " ", null};
        long[] micros = {0, 1_700_000_000_120_000L, -1};
        for (int i = 0; i < 3; i++) {
            rows.add(GenericRow.of(BinaryString.fromString(texts[i]), 9000 * i - 5, Timestamp.fromMicros(micros[i]),
                    Decimal.fromBigDecimal(BigDecimal.valueOf(i * 150 - 100, 2), 20, 2), 3_723_456, GenericRow.of(i, 10 + i)));
        }
        commit(create(name, schema, options), rows, false, null);
        Identifier id = Identifier.create("d", name);
        catalog.alterTable(id, List.of(SchemaChange.dropColumn(new String[] {"r", "x"}), SchemaChange.renameColumn(new String[] {"r", "y"}, "x"),
                SchemaChange.addColumn(new String[] {"r", "y"}, DataTypes.INT(), null, null)), false);
        commit((FileStoreTable) catalog.getTable(id), rows.subList(0, 1), false, null);
        record(name);
    }

    /** A bucket of many pages, and then small commits and a compaction. Its rows follow from this code, and are not recorded. */
    static void paged() throws Exception {
        Schema.Builder schema = Schema.newBuilder().column("k", DataTypes.INT()).column("a", DataTypes.BIGINT()).primaryKey("k");
        FileStoreTable table = create("paged", schema, "bucket=1 write-only=true parquet.page.row.count.limit=5000 parquet.writer.version=v2 "
                + "parquet.enable.dictionary=false merge-engine=aggregation " + functions("a=sum"));
        List<GenericRow> rows = new ArrayList<>();
        for (int k = 0; k < 300_000; k++) rows.add(GenericRow.of(k, 1L));
        commit(table, rows, false, null);
        commit(table, List.of(GenericRow.of(7, 10L), GenericRow.of(200_000, 10L), GenericRow.of(300_000, 10L)), false, null);
        commit(table.copy(Map.of("write-only", "false")), List.of(), false, true);
    }

    static void record(String name) throws Exception {
        FileStoreTable table = (FileStoreTable) catalog.getTable(Identifier.create("d", name));
        List<String> lines = new ArrayList<>();
        for (long id = 1; id <= table.snapshotManager().latestSnapshotId(); id++) {
            FileStoreTable then = table.copy(Map.of("scan.snapshot-id", "" + id));
            ReadBuilder builder = then.newReadBuilder();
            String prefix = id + " ";
            builder.newRead().createReader(builder.newScan().plan()).forEachRemaining(row -> {
                List<String> values = new ArrayList<>();
                for (DataType type : then.rowType().getFieldTypes()) {
                    values.add(spell(InternalRow.createFieldGetter(type, values.size()).getFieldOrNull(row), type));
                }
                lines.add(prefix + String.join("|", values));
            });
        }
        Files.write(Paths.get(warehouse, name + ".rows"), lines);
    }

    static String spell(Object value, DataType type) {
        if (value instanceof Boolean b) return b ? "t" : "f";
        if (value instanceof Timestamp t) return java.sql.Timestamp.valueOf(t.toLocalDateTime()).toString().replaceAll("\\.0$", "");
        if (value instanceof Integer days && type instanceof DateType) return java.time.LocalDate.ofEpochDay(days).toString();
        if (value instanceof Integer millis && type instanceof TimeType) return java.time.LocalTime.ofNanoOfDay(millis * 1_000_000L).toString();
        if (value instanceof InternalRow r) return "{\"x\": " + r.getInt(0) + ", \"y\": " + (r.isNullAt(1) ? null : r.getInt(1)) + "}";
        return String.valueOf(value);
    }
}
