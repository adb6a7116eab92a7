package garnish.bench;

import java.io.File;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/** What a topic-to-topic job is to do, and the client settings that all such jobs share. */
record TopicJob(String brokers, String id, String input, String output, int commitMillis, File state,
        String codec, List<Join> joins) implements Serializable {

    /** A left join to a compacted topic, whose message keys are the rows' ids as text. */
    record Join(String topic, int rows, boolean textKey, String keyPath, byte[] label)
            implements Serializable {
    }

    /**
     * Reads BROKERS ID INPUT OUTPUT COMMIT_MS STATE_DIR CODEC, and then TOPIC ROWS TEXT_KEY KEY_PATH INTO
     * per join.
     */
    static TopicJob parse(String[] args) {
        List<Join> joins = new ArrayList<>();
        for (int i = 7; i < args.length; i += 5) {
            joins.add(new Join(args[i], Integer.parseInt(args[i + 1]), Boolean.parseBoolean(args[i + 2]),
                    args[i + 3], Line.label(args[i + 4])));
        }
        int commitMillis = Integer.parseInt(args[4]);
        return new TopicJob(args[0], args[1], args[2], args[3], commitMillis, new File(args[5]), args[6],
                joins);
    }

    /** The harness times this line. */
    static void announceTables() {
        System.err.println("the tables are loaded");
    }

    Scanner scanner() {
        return new Scanner(joins.stream().map(Join::keyPath).toList());
    }

    Properties consumer() {
        Properties settings = client();
        settings.put("isolation.level", "read_committed");
        settings.put("auto.offset.reset", "earliest");
        settings.put("max.poll.records", "5000");
        settings.put("max.partition.fetch.bytes", Integer.toString(4 << 20));
        settings.put("receive.buffer.bytes", Integer.toString(1 << 20));
        return settings;
    }

    Properties producer() {
        Properties settings = client();
        settings.put("compression.type", codec);
        settings.put("batch.size", Integer.toString(256 << 10));
        settings.put("linger.ms", Integer.toString(commitMillis / 10));
        settings.put("send.buffer.bytes", Integer.toString(1 << 20));
        settings.put("transaction.timeout.ms", "60000");
        return settings;
    }

    private Properties client() {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", brokers);
        settings.put("enable.metrics.push", "false");
        // A transaction that begins while the last is being closed is retried after this long.
        settings.put("retry.backoff.ms", "5");
        return settings;
    }
}
