import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs a job for each line of its input, and prints the milliseconds for which Flink says that
 * it ran. A line is settings (key=value) and then statements, with tabs between.
 */
public class FlinkPeer {
    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        try {
            for (String line; (line = in.readLine()) != null; ) {
                System.out.println(run(line.split("\t")));
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    static long run(String[] items) throws Exception {
        Map<String, String> settings = new HashMap<>();
        int i = 0;
        for (; Character.isLowerCase(items[i].charAt(0)); i++) {
            String[] pair = items[i].split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        TableEnvironment tables = TableEnvironment.create(Configuration.fromMap(settings));
        TableResult last = null;
        for (; i < items.length; i++) {
            last = tables.executeSql(items[i]);
        }
        JobClient job = last.getJobClient().get();
        return job.getJobExecutionResult().get().getNetRuntime();
    }
}
