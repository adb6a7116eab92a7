package garnish.bench;

import com.carrotsearch.hppc.LongObjectHashMap;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A table's raw rows by key, held once per process and shared by all subtasks. */
final class Table {
    static final List<String> KEY = List.of("id");
    private static final Map<String, CompletableFuture<Table>> SHARED = new ConcurrentHashMap<>();

    private final LongObjectHashMap<byte[]> byNumber = new LongObjectHashMap<>();
    private final Map<String, byte[]> byText = new HashMap<>();

    private Table(File file) {
        Blocks blocks = new Blocks(file);
        Scanner scanner = new Scanner(KEY);
        try {
            for (long block = 0, count = blocks.count(); block < count; block++) {
                scanner.scan(blocks, block, this::put);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Table(TopicJob job, TopicJob.Join join) {
        ByteArrayDeserializer raw = new ByteArrayDeserializer();
        Properties settings = job.consumer();
        settings.put("fetch.max.wait.ms", "10"); // closing waits for the last, empty fetch
        try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings, raw, raw)) {
            List<TopicPartition> partitions = consumer.partitionsFor(join.topic()).stream()
                    .map(info -> new TopicPartition(info.topic(), info.partition())).toList();
            consumer.assign(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(part -> consumer.position(part) < ends.get(part))) {
                for (ConsumerRecord<byte[], byte[]> row : consumer.poll(Duration.ofMillis(100))) {
                    String key = new String(row.key(), StandardCharsets.UTF_8);
                    if (join.textKey()) {
                        byText.put(key, row.value());
                    } else {
                        byNumber.put(Long.parseLong(key), row.value());
                    }
                }
            }
        }
    }

    /** Starts loading the file on a thread of its own, unless that has been done. */
    static CompletableFuture<Table> load(File file) {
        return share(file.getPath(), () -> new Table(file));
    }

    /** Likewise reads a topic to its present end. Later rows are not followed. */
    static CompletableFuture<Table> load(TopicJob job, TopicJob.Join join) {
        return share(join.topic(), () -> new Table(job, join));
    }

    private static CompletableFuture<Table> share(String name, Supplier<Table> loader) {
        return SHARED.computeIfAbsent(name, unused ->
                CompletableFuture.supplyAsync(loader, task -> new Thread(task).start()));
    }

    byte[] get(Scanner event, int key) {
        long number = event.numbers[key];
        return number == Scanner.NO_NUMBER ? byText.get(event.texts[key]) : byNumber.get(number);
    }

    private void put(Scanner row) {
        if (row.numbers[0] == Scanner.NO_NUMBER) {
            byText.put(row.texts[0], row.copy());
        } else {
            byNumber.put(row.numbers[0], row.copy());
        }
    }
}
