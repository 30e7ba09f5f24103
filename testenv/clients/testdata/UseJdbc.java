import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Uses the JDBC driver on the database with the given URL, user and password, and prints what it gets. */
public class UseJdbc {
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0], args[1], args[2])) {
            describe(connection.getMetaData());
            read(connection);
            write(connection);
        }
    }

    static void describe(DatabaseMetaData meta) throws SQLException {
        System.out.println(meta.getDatabaseProductName() + " " + meta.getDatabaseMajorVersion() + " " + meta.getMaxTableNameLength());
        System.out.println(meta.getUserName() + " " + meta.getMaxColumnsInIndex() + " " + meta.getSQLKeywords().contains("vacuum"));
        show(meta.getCatalogs(), "tarn");
        show(meta.getSchemas(), "information_schema", "pg_catalog", "public", "sales");
        show(meta.getTypeInfo(), "bool", "int4", "_int4", "int8", "numeric", "text", "varchar", "timestamptz", "uuid", "jsonb");
        for (String schema : List.of("public", "sales")) {
            show(meta.getTables(null, schema, "%", null));
            show(meta.getColumns(null, schema, "%", "%"));
            show(meta.getFunctions(null, schema, "%"));
            show(meta.getProcedures(null, schema, "%"));
            show(meta.getUDTs(null, schema, "%", new int[] {Types.DISTINCT}));
            String table = schema.equals("public") ? "orders" : "lines";
            show(meta.getPrimaryKeys(null, schema, table));
            show(meta.getIndexInfo(null, schema, table, false, true));
            show(meta.getIndexInfo(null, schema, "customers", false, true));
            show(meta.getBestRowIdentifier(null, schema, table, DatabaseMetaData.bestRowSession, true));
            show(meta.getImportedKeys(null, schema, table));
            show(meta.getExportedKeys(null, schema, table));
            show(meta.getTablePrivileges(null, schema, table));
        }
    }

    static void read(Connection connection) throws SQLException {
        try (PreparedStatement select = connection.prepareStatement("SELECT * FROM samples WHERE id = ?")) {
            for (int run = 0; run < 7; run++) { // After five runs the driver names the statement and asks for binary.
                select.setInt(1, 1 + run % 2);
                show(select.executeQuery());
            }
            System.out.println(select.getParameterMetaData().getParameterTypeName(1));
        }
        ResultSetMetaData meta = connection.createStatement().executeQuery("SELECT *, 1 AS one FROM orders").getMetaData();
        for (int i = 1; i <= meta.getColumnCount(); i++) {
            System.out.println(List.of(meta.getColumnName(i), meta.getTableName(i), meta.getColumnTypeName(i), meta.getPrecision(i),
                meta.getScale(i), meta.isNullable(i), meta.isAutoIncrement(i)));
        }
        connection.setAutoCommit(false);
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(300);
            long sum = 0;
            for (ResultSet rows = statement.executeQuery("SELECT * FROM generate_series(1, 10000)"); rows.next(); ) {
                sum += rows.getLong(1);
            }
            System.out.println(sum);
        }
        connection.commit();
    }

    static void write(Connection connection) throws SQLException {
        String sql = "INSERT INTO orders (id, city, total, placed) VALUES (?, ?, ?, ?)";
        try (PreparedStatement insert = connection.prepareStatement(sql, new String[] {"id"})) {
            for (int id = 100; id < 400; id++) {
                insert.setLong(1, id);
                insert.setString(2, id % 2 == 0 ? "Molde" : null);
                insert.setBigDecimal(3, BigDecimal.valueOf(id, 1));
                insert.setTimestamp(4, new Timestamp(id * 1000000007L));
                insert.addBatch();
            }
            System.out.println(Arrays.stream(insert.executeBatch()).sum());
            show(insert.getGeneratedKeys(), "100", "399");
            Savepoint before = connection.setSavepoint();
            try {
                insert.executeUpdate();
            } catch (SQLException failure) {
                System.out.println(failure.getSQLState());
                connection.rollback(before);
            }
        }
        connection.commit();
        connection.setSchema("sales");
        try (PreparedStatement select = connection.prepareStatement("SELECT sum(quantity) FROM lines WHERE sku = ANY (?)")) {
            select.setArray(1, connection.createArrayOf("text", new String[] {"nail"}));
            show(select.executeQuery());
        }
        show(connection.createStatement().executeQuery("SELECT count(city), sum(total), max(placed) FROM public.orders"));
        System.out.println(connection.getSchema() + " " + connection.isValid(5));
    }

    /** Prints the rows, or those whose first value is one of the given. Sizes are left out, since each server has its own. */
    static void show(ResultSet rows, String... only) throws SQLException {
        ResultSetMetaData meta = rows.getMetaData();
        List<String> lines = new ArrayList<>();
        while (rows.next()) {
            if (only.length > 0 && !List.of(only).contains(rows.getString(1))) {
                continue;
            }
            StringJoiner line = new StringJoiner(" ");
            for (int i = 1; i <= meta.getColumnCount(); i++) {
                String label = meta.getColumnLabel(i);
                Object value = rows.getObject(i);
                if (!Set.of("CARDINALITY", "PAGES").contains(label.toUpperCase())) {
                    line.add(label + "=" + (value instanceof byte[] bytes ? Arrays.toString(bytes) : value));
                }
            }
            lines.add(line.toString());
        }
        if (only.length > 0) {
            Collections.sort(lines);
        }
        lines.forEach(System.out::println);
        System.out.println(lines.size() + " rows");
    }
}
