package garnish.bench;

import com.carrotsearch.hppc.LongObjectHashMap;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A table's raw rows by key, held once per process and shared by all subtasks. */
final class Table {
    static final List<String> KEY = List.of("id");
    private static final Map<File, CompletableFuture<Table>> SHARED = new ConcurrentHashMap<>();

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

    /** Starts loading the file on a thread of its own, unless that has been done. */
    static CompletableFuture<Table> load(File file) {
        return SHARED.computeIfAbsent(file, unused ->
                CompletableFuture.supplyAsync(() -> new Table(file), task -> new Thread(task).start()));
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
