package garnish.bench;

import java.io.File;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Settings of the in-process cluster that runs the jobs, with one subtask per core. */
final class Cluster {
    private Cluster() {
    }

    static StreamExecutionEnvironment stateless() {
        return create(new HashMap<>());
    }

    /** Checkpoints exactly once at the interval, which is when a transactional sink commits. */
    static StreamExecutionEnvironment transactional(File directory, int intervalMillis) {
        Map<String, String> settings = new HashMap<>();
        settings.put("execution.checkpointing.interval", intervalMillis + " ms");
        settings.put("execution.checkpointing.mode", "EXACTLY_ONCE");
        settings.put("execution.checkpointing.dir", new File(directory, "checkpoints").toURI().toString());
        return create(settings);
    }

    /** Keeps state on RocksDB, which gets the given memory, and checkpoints it exactly once. */
    static StreamExecutionEnvironment durable(File directory, String memory) {
        Map<String, String> settings = new HashMap<>();
        settings.put("taskmanager.memory.managed.size", memory);
        settings.put("state.backend.type", "rocksdb");
        settings.put("state.backend.rocksdb.localdir", new File(directory, "rocksdb").getPath());
        settings.put("state.backend.rocksdb.use-bloom-filter", "true");
        settings.put("state.backend.rocksdb.compression.per.level", "NO_COMPRESSION");
        settings.put("state.backend.rocksdb.compaction.level.use-dynamic-size", "true");
        settings.put("state.backend.rocksdb.writebuffer.count", "4");
        settings.put("state.backend.rocksdb.thread.num", "4");
        settings.put("state.backend.rocksdb.timer-service.factory", "HEAP");
        // Every checkpoint flushes the memtables, so Garnish's 100 ms would cripple RocksDB.
        settings.put("execution.checkpointing.interval", "10 s");
        settings.put("execution.checkpointing.mode", "EXACTLY_ONCE");
        settings.put("execution.checkpointing.incremental", "true");
        settings.put("execution.checkpointing.dir", new File(directory, "checkpoints").toURI().toString());
        return create(settings);
    }

    /** Keeps state on the backend, rocksdb or heap, and checkpoints it every 10 s. */
    static StreamExecutionEnvironment keyed(File directory, String backend) {
        return switch (backend) {
            case "rocksdb" -> durable(directory, "1g");
            case "heap" -> transactional(directory, 10_000);
            default -> throw new IllegalArgumentException(backend + " is not rocksdb or heap");
        };
    }

    private static StreamExecutionEnvironment create(Map<String, String> settings) {
        settings.put("pipeline.object-reuse", "true");
        settings.put("restart-strategy.type", "none");
        settings.put("rest.bind-address", "localhost");
        int cores = Runtime.getRuntime().availableProcessors();
        return StreamExecutionEnvironment.createLocalEnvironment(cores, Configuration.fromMap(settings));
    }
}
