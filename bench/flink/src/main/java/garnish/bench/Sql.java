package garnish.bench;

import java.io.File;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.FormatDescriptor;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs a query in streaming mode, with state on the heap and checkpoints, and writes its results to files.
 * Arguments: OUTPUT_DIR STATE_DIR FORMAT TABLES QUERY [PARTITION_COLUMN]...
 */
public final class Sql {
    private static final int FIXED_ARGUMENTS = 5;

    private Sql() {
    }

    public static void main(String[] args) throws Exception {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance()
                .inStreamingMode().withConfiguration(tuned(new File(args[1]))).build());
        for (String statement : args[3].split(";")) {
            if (!statement.isBlank()) {
                tables.executeSql(statement);
            }
        }
        Table results = tables.sqlQuery(args[4]);
        results.executeInsert(TableDescriptor.forConnector("filesystem")
                .schema(Schema.newBuilder()
                        .fromRowDataType(results.getResolvedSchema().toSinkRowDataType()).build())
                .partitionedBy(Arrays.copyOfRange(args, FIXED_ARGUMENTS, args.length))
                .option("path", args[0])
                .format(FormatDescriptor.forFormat(args[2])
                        .option("timestamp-format.standard", "ISO-8601").build())
                .build()).await();
    }

    private static Configuration tuned(File state) {
        Configuration settings = new Configuration();
        settings.setString("parallelism.default",
                Integer.toString(Runtime.getRuntime().availableProcessors()));
        settings.setString("pipeline.object-reuse", "true");
        settings.setString("restart-strategy.type", "none");
        settings.setString("execution.checkpointing.interval", "1min");
        settings.setString("execution.checkpointing.dir", state.toURI().toString());
        settings.setString("table.local-time-zone", "UTC");
        settings.setString("table.exec.mini-batch.enabled", "true");
        settings.setString("table.exec.mini-batch.allow-latency", "2s");
        settings.setString("table.exec.mini-batch.size", "50000");
        return settings;
    }
}
