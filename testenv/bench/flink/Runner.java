import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/**
 * Runs streaming jobs on a cluster inside this process. A line of input holds statements between tabs, and the last is a
 * query of two columns. The reply gives the nanoseconds from the planned job's submission to its end, and its last row.
 */
public final class Runner {
  private static final Map<String, String> SETTINGS = Map.ofEntries(
      Map.entry("execution.runtime-mode", "streaming"),
      Map.entry("parallelism.default", Integer.toString(Runtime.getRuntime().availableProcessors())),
      Map.entry("pipeline.object-reuse", "true"),
      Map.entry("state.backend.type", "hashmap"),
      Map.entry("restart-strategy.type", "none"),
      Map.entry("taskmanager.memory.managed.size", "1g"),
      Map.entry("taskmanager.memory.network.min", "256m"),
      Map.entry("taskmanager.memory.network.max", "256m"),
      Map.entry("table.exec.mini-batch.enabled", "true"),
      Map.entry("table.exec.mini-batch.allow-latency", "2s"),
      Map.entry("table.exec.mini-batch.size", "50000"),
      Map.entry("table.optimizer.distinct-agg.split.enabled", "true"),
      Map.entry("table.local-time-zone", "UTC"),
      Map.entry("jobmanager.bind-host", "127.0.0.1"),
      Map.entry("taskmanager.bind-host", "127.0.0.1"),
      Map.entry("taskmanager.host", "127.0.0.1"),
      Map.entry("rest.bind-address", "127.0.0.1"));

  public static void main(String[] args) throws Exception {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      try {
        System.out.println(run(line.split("\t")));
      } catch (Exception failure) {
        Throwable cause = failure;
        while (cause.getCause() != null) {
          cause = cause.getCause();
        }
        System.out.println("error " + cause.toString().replace('\n', ' '));
      }
    }
    System.exit(0);
  }

  private static String run(String[] statements) throws Exception {
    System.gc(); // No job pays for the state of the one before.
    TableEnvironment environment = TableEnvironment.create(Configuration.fromMap(SETTINGS));
    TableResult result = null;
    for (String statement : statements) {
      result = environment.executeSql(statement);
    }
    long begin = System.nanoTime();
    try (CloseableIterator<Row> changes = result.collect()) {
      String last = "0,";
      while (changes.hasNext()) {
        Row row = changes.next();
        last = row.getField(0) + "," + row.getField(1);
      }
      return (System.nanoTime() - begin) + " " + last;
    }
  }
}
