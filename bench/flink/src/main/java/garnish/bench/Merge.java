package garnish.bench;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.ToLongFunction;

/** Merges partitions that are each in order of time. An item leaves once all have come as far as it. */
final class Merge<T> {
    private final ToLongFunction<T> timeOf;
    private final List<ArrayDeque<T>> queues = new ArrayList<>();
    /** The queues that are not empty, by the time of their first item. */
    private final PriorityQueue<ArrayDeque<T>> heads;
    private final long[] progress;
    private long watermark = Long.MIN_VALUE;

    Merge(int partitions, ToLongFunction<T> timeOf) {
        this.timeOf = timeOf;
        heads = new PriorityQueue<>(Comparator.comparingLong(queue -> timeOf.applyAsLong(queue.peek())));
        progress = new long[partitions];
        Arrays.fill(progress, Long.MIN_VALUE);
        for (int i = 0; i < partitions; i++) {
            queues.add(new ArrayDeque<>());
        }
    }

    void add(int partition, T item) {
        ArrayDeque<T> queue = queues.get(partition);
        queue.add(item);
        if (queue.size() == 1) {
            heads.add(queue);
        }
        advance(partition, timeOf.applyAsLong(item));
    }

    void advance(int partition, long time) {
        boolean slowest = progress[partition] == watermark;
        progress[partition] = time;
        if (slowest) {
            watermark = time;
            for (long other : progress) {
                watermark = Math.min(watermark, other);
            }
        }
    }

    /** Returns the next item that may leave, or null. */
    T poll() {
        if (heads.isEmpty() || timeOf.applyAsLong(heads.peek().peek()) > watermark) {
            return null;
        }
        ArrayDeque<T> queue = heads.poll();
        T item = queue.poll();
        if (!queue.isEmpty()) {
            heads.add(queue);
        }
        return item;
    }

    /** Returns the items that have yet to leave, each partition's in order. */
    List<T> waiting() {
        return queues.stream().flatMap(ArrayDeque::stream).toList();
    }
}
