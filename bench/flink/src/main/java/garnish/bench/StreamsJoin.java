package garnish.bench;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.TimestampedKeyValueStore;
import org.apache.kafka.streams.state.ValueAndTimestamp;

/**
 * Left-joins a topic to GlobalKTables with Kafka Streams, exactly once, until it is stopped. One processor
 * reads all the tables' stores, so that an event is parsed and copied once. Arguments: see {@link TopicJob}.
 */
public final class StreamsJoin {
    private StreamsJoin() {
    }

    public static void main(String[] args) {
        TopicJob job = TopicJob.parse(args);
        StreamsBuilder builder = new StreamsBuilder();
        for (TopicJob.Join join : job.joins()) {
            // The LRU store is a hash map, and the plain in-memory store a tree. It has room for every row.
            builder.globalTable(join.topic(),
                    Materialized.<byte[], byte[]>as(Stores.lruMap(join.topic(), 2 * join.rows()))
                            .withCachingDisabled());
        }
        builder.<byte[], byte[]>stream(job.input()).processValues(() -> new Enrich(job)).to(job.output());
        Properties settings = Streams.settings(job);
        // Tables load one partition at a time, and each waits out the last, empty fetch of the one before.
        settings.put("global.consumer.fetch.max.wait.ms", 20);
        Streams.start(builder.build(), settings); // returns once the global stores are restored
        TopicJob.announceTables();
    }

    private static final class Enrich implements FixedKeyProcessor<byte[], byte[], byte[]> {
        private final List<TopicJob.Join> joins;
        private final List<TimestampedKeyValueStore<byte[], byte[]>> stores = new ArrayList<>();
        private final Scanner scanner;
        private final Line line = new Line();
        private FixedKeyProcessorContext<byte[], byte[]> context;

        Enrich(TopicJob job) {
            joins = job.joins();
            scanner = job.scanner();
        }

        @Override
        public void init(FixedKeyProcessorContext<byte[], byte[]> taskContext) {
            context = taskContext;
            stores.clear();
            for (TopicJob.Join join : joins) {
                stores.add(context.getStateStore(join.topic()));
            }
        }

        @Override
        public void process(FixedKeyRecord<byte[], byte[]> event) {
            scanner.scan(event.value());
            line.open(event.value(), 0, event.value().length);
            for (int i = 0; i < joins.size(); i++) {
                TopicJob.Join join = joins.get(i);
                String key = join.textKey() ? scanner.texts[i] : Long.toString(scanner.numbers[i]);
                ValueAndTimestamp<byte[]> row = stores.get(i).get(key.getBytes(StandardCharsets.UTF_8));
                line.field(join.label(), ValueAndTimestamp.getValueOrNull(row));
            }
            context.forward(event.withValue(line.toValue()));
        }
    }
}
