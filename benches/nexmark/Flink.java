import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableException;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Runs Flink SQL. Each line of input is a mode, a script and a folder for its result. Each line of
 * output is a status, and then the seconds of the job, of the processor, and of the whole request.
 */
public class Flink {
    /** The function of q14. */
    public static class CountChar extends ScalarFunction {
        public long eval(String text, String letter) {
            long count = 0;
            for (int at = text.indexOf(letter); at >= 0; at = text.indexOf(letter, at + 1)) count++;
            return count;
        }
    }

    public static void main(String[] arguments) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] request = line.split("\t");
            try {
                System.out.println(run(request[0], Files.readString(Path.of(request[1])), request[2]));
            } catch (Exception error) {
                Throwable cause = error;
                while (cause.getCause() != null) cause = cause.getCause();
                System.out.println("failed\t" + cause.toString().replaceAll("\\s+", " "));
            }
        }
        System.exit(0);
    }

    static String run(String mode, String script, String folder) throws Exception {
        long began = System.nanoTime();
        TableEnvironment flink = TableEnvironment.create(configuration(mode));
        String[] statements = script.split(";\n");
        for (int at = 0; at < statements.length - 1; at++) flink.executeSql(statements[at]);
        Table query = flink.sqlQuery(statements[statements.length - 1]);

        String status = "written";
        TableResult job;
        try {
            var files = TableDescriptor.forConnector("filesystem").option("path", folder).format("csv");
            job = query.executeInsert(files.build());
        } catch (TableException refusal) {
            // Files cannot take a result that changes.
            status = "discarded";
            job = query.executeInsert(TableDescriptor.forConnector("blackhole").build());
        }
        double used = processorSeconds();
        long millis = job.getJobClient().orElseThrow().getJobExecutionResult().get().getNetRuntime();
        double whole = (System.nanoTime() - began) / 1e9;
        return status + "\t" + millis / 1e3 + "\t" + (processorSeconds() - used) + "\t" + whole;
    }

    static double processorSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }

    /** State stays in memory, with no checkpoints, and updates are gathered into small batches. */
    static Configuration configuration(String mode) {
        var settings = new Configuration();
        settings.setString("execution.runtime-mode", mode);
        settings.setString("parallelism.default", "" + Runtime.getRuntime().availableProcessors());
        settings.setString("pipeline.object-reuse", "true");
        settings.setString("restart-strategy.type", "none");
        settings.setString("rest.bind-address", "localhost");
        settings.setString("taskmanager.memory.managed.size", "2g");
        settings.setString("table.local-time-zone", "UTC");
        settings.setString("table.exec.mini-batch.enabled", "true");
        settings.setString("table.exec.mini-batch.allow-latency", "2s");
        settings.setString("table.exec.mini-batch.size", "50000");
        return settings;
    }
}
