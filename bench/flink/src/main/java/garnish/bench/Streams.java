package garnish.bench;

import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;

/** How the jobs of Kafka Streams are set up, with one thread per core. */
final class Streams {
    private Streams() {
    }

    static void start(Topology topology, Properties settings) {
        KafkaStreams streams = new KafkaStreams(topology, settings);
        streams.setUncaughtExceptionHandler(failure -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        streams.start();
    }

    static Properties settings(TopicJob job) {
        Properties settings = new Properties();
        settings.putAll(job.consumer());
        settings.putAll(job.producer());
        settings.put("application.id", job.id());
        settings.put("state.dir", job.state().getPath());
        settings.put("processing.guarantee", StreamsConfig.EXACTLY_ONCE_V2);
        settings.put("commit.interval.ms", job.commitMillis());
        settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
        settings.put("default.key.serde", Serdes.ByteArraySerde.class);
        settings.put("default.value.serde", Serdes.ByteArraySerde.class);
        // More than a poll returns, so that partitions are not paused and resumed.
        settings.put("buffered.records.per.partition", 20_000);
        // A thread learns from a heartbeat that another has joined and wants its share.
        settings.put("heartbeat.interval.ms", 200);
        return settings;
    }
}
