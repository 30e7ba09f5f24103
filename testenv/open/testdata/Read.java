import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Reads each request in a JSON file with Spark, and prints a line of JSON with its columns and rows as text. */
public class Read {
  static String spell(Object value) {
    if (value instanceof scala.collection.Seq<?> list) {
      return CollectionConverters.asJava(list).stream().map(Read::spell).collect(Collectors.joining(",", "[", "]"));
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    } else if (value instanceof LocalDate date) {
      return Long.toString(date.toEpochDay());
    } else if (value instanceof LocalDateTime time) {
      return spell(time.toInstant(ZoneOffset.UTC));
    } else if (value instanceof Instant time) {
      return Long.toString(time.getEpochSecond() * 1_000_000 + time.getNano() / 1000);
    }
    return String.valueOf(value);
  }

  static Dataset<Row> read(SparkSession spark, JsonNode request) {
    String path = request.get("path").asText();
    if (!request.get("format").asText().equals("iceberg")) {
      return spark.read().format(request.get("format").asText()).load(path);
    }
    // The catalog's warehouse is the root, so the folders of a path are the parts of a name.
    return spark.sql("SELECT * FROM lake.`" + path.substring(1).replace("/", "`.`") + "` VERSION AS OF " + request.get("snapshot").asLong());
  }

  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().master("local[1]")
        .config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1").config("spark.ui.enabled", false)
        .config("spark.sql.session.timeZone", "UTC").config("spark.sql.datetime.java8API.enabled", true)
        .config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
        .config("spark.sql.catalog.lake.type", "hadoop").config("spark.sql.catalog.lake.warehouse", "file:///")
        .getOrCreate();
    ObjectMapper json = new ObjectMapper();
    for (JsonNode request : json.readTree(new File(args[0]))) {
      Dataset<Row> table = read(spark, request);
      if (request.get("least").asLong() > 0) {
        table = table.where("id >= " + request.get("least").asLong());
      }
      List<List<String>> rows = new ArrayList<>();
      for (Row row : table.collectAsList()) {
        rows.add(CollectionConverters.asJava(row.toSeq()).stream().map(Read::spell).toList());
      }
      System.out.write(json.writeValueAsBytes(Map.of("columns", table.columns(), "rows", rows)));
      System.out.println();
    }
    spark.stop();
  }
}
