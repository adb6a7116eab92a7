package garnish.bench;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Gives a topic's transactions their features with Kafka Streams, exactly once, until it is stopped.
 * Arguments: see {@link FeaturesJob}, whose EXTRA is the topic through which transactions go by card.
 *
 * <p>Streams loses the order of time when it repartitions, and has no watermarks. So each first task also
 * tells all the second ones how far it has come, and those merge what they are sent. Stores are in memory.
 */
public final class StreamsFeatures {
    private StreamsFeatures() {
    }

    public static void main(String[] args) {
        FeaturesJob job = FeaturesJob.parse(args);
        Topology topology = new Topology()
                .addSource("input", job.topics().input())
                .addProcessor("send", () -> new Send(job), "input")
                .addSink("to-cards", job.extra(), new ByCard(), "send")
                .addSource("from-cards", job.extra())
                .addProcessor("roll", () -> new Roll(job), "from-cards")
                .addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("cards"),
                        Serdes.ByteArray(), Serdes.ByteArray()).withCachingEnabled(), "roll")
                .addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("waiting"),
                        Serdes.Integer(), Serdes.ByteArray()), "roll")
                .addSink("output", job.topics().output(), "roll");
        Properties settings = Streams.settings(job.topics());
        settings.putAll(job.consumer());
        // The cache holds every card, so each is logged once a commit.
        settings.put("statestore.cache.max.bytes", 512L << 20);
        // A batch for each partition of four topics must fit.
        settings.put("buffer.memory", 128L << 20);
        settings.put("batch.size", Math.min(256 << 10, (4 << 20) / job.partitions()));
        settings.put("poll.ms", Math.min(100, job.topics().commitMillis() / 10));
        Streams.start(topology, settings);
    }

    /** Sends a record whose key is a card to one partition, and a mark, which has no key, to all. */
    private static final class ByCard implements StreamPartitioner<byte[], byte[]> {
        @Override
        public Optional<Set<Integer>> partitions(String topic, byte[] key, byte[] value, int count) {
            if (key == null) {
                return Optional.of(IntStream.range(0, count).boxed().collect(Collectors.toSet()));
            }
            return Optional.of(Set.of(Math.floorMod(ByteBuffer.wrap(key).getLong(), count)));
        }
    }

    private static final class Send implements Processor<byte[], byte[], byte[], byte[]> {
        private final FeaturesJob job;
        private final Scanner scanner;
        private ProcessorContext<byte[], byte[]> context;
        private long newest;
        private long marked;

        Send(FeaturesJob job) {
            this.job = job;
            scanner = job.scanner();
        }

        @Override
        public void init(ProcessorContext<byte[], byte[]> taskContext) {
            context = taskContext;
            Duration period = Duration.ofMillis(job.topics().commitMillis() / 10);
            context.schedule(period, PunctuationType.WALL_CLOCK_TIME, this::mark);
        }

        @Override
        public void process(Record<byte[], byte[]> event) {
            Transaction read =
                    Transaction.parse(scanner, context.taskId().partition(), event.key(), event.value());
            newest = read.time();
            byte[] card = ByteBuffer.allocate(Long.BYTES).putLong(read.card()).array();
            context.forward(new Record<>(card, read.encode(), event.timestamp()));
        }

        private void mark(long now) {
            if (newest > marked) {
                marked = newest;
                byte[] mark = Transaction.mark(context.taskId().partition(), newest).encode();
                context.forward(new Record<byte[], byte[]>(null, mark, now));
            }
        }
    }

    /** A transaction, and its key in the store of those that wait. */
    private record Waiting(Transaction transaction, int slot) {
        long time() {
            return transaction.time();
        }
    }

    /**
     * A transaction that waits costs one record of the changelog. It is not deleted: its slot is used again,
     * and the last transaction to leave, which is stored too, tells which slots are stale.
     */
    private static final class Roll implements Processor<byte[], byte[], byte[], byte[]> {
        private static final int LAST_TO_LEAVE = -1;

        private final int partitions;
        private final ArrayDeque<Integer> freeSlots = new ArrayDeque<>();
        private final Line line = new Line();
        private ProcessorContext<byte[], byte[]> context;
        private KeyValueStore<Integer, byte[]> slots;
        private int slotCount;
        private Merge<Waiting> merge;
        private StorePages pages;
        private Ledger ledger;

        Roll(FeaturesJob job) {
            partitions = job.partitions();
        }

        @Override
        public void init(ProcessorContext<byte[], byte[]> taskContext) {
            context = taskContext;
            slots = context.getStateStore("waiting");
            pages = new StorePages(context.getStateStore("cards"));
            ledger = new Ledger(pages);
            merge = new Merge<>(partitions, Waiting::time);
            restore();
        }

        private void restore() {
            List<Waiting> stored = new ArrayList<>();
            try (KeyValueIterator<Integer, byte[]> entries = slots.range(0, Integer.MAX_VALUE)) {
                entries.forEachRemaining(
                        entry -> stored.add(new Waiting(Transaction.decode(entry.value), entry.key)));
            }
            stored.sort(Comparator.comparingLong(Waiting::time));
            byte[] last = slots.get(LAST_TO_LEAVE);
            long left = last == null ? Long.MIN_VALUE : Transaction.decode(last).time();
            slotCount = stored.size();
            freeSlots.clear();
            for (Waiting waiting : stored) {
                if (waiting.time() > left) {
                    merge.add(waiting.transaction().partition(), waiting);
                } else {
                    freeSlots.add(waiting.slot());
                }
            }
        }

        @Override
        public void process(Record<byte[], byte[]> record) {
            Transaction sent = Transaction.decode(record.value());
            if (sent.hasCard()) {
                int slot = freeSlots.isEmpty() ? slotCount++ : freeSlots.poll();
                slots.put(slot, record.value());
                merge.add(sent.partition(), new Waiting(sent, slot));
            } else if (record.key() == null) {
                merge.advance(sent.partition(), sent.time());
                release(record.timestamp());
            } else {
                context.forward(new Record<>(sent.key(), sent.value(), record.timestamp()));
            }
        }

        private void release(long timestamp) {
            Transaction last = null;
            for (Waiting next = merge.poll(); next != null; next = merge.poll()) {
                last = next.transaction();
                freeSlots.add(next.slot());
                context.forward(new Record<>(last.key(), roll(last), timestamp));
            }
            if (last != null) {
                slots.put(LAST_TO_LEAVE, Transaction.mark(last.partition(), last.time()).encode());
            }
        }

        private byte[] roll(Transaction transaction) {
            pages.card = transaction.card();
            try {
                long[] head = pages.get(StorePages.HEAD);
                pages.put(StorePages.HEAD, ledger.add(head, transaction.time(), transaction.cents()));
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
            return transaction.withFeatures(line, ledger);
        }
    }
}
