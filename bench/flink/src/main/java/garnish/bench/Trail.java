package garnish.bench;

import java.util.Arrays;

/**
 * One key's transactions, which come in order of time, with the count, sum and maximum of several windows.
 * A transaction costs the same however many those hold: each window has a cursor at its first transaction,
 * sums are differences of running totals, and maxima come from a monotonic queue.
 *
 * <p>The key's head is a header, the cursors, the queue as (time, cents) pairs, and the newest transactions
 * as (time, total before) pairs. Older ones are in pages, which are read only when a cursor moves.
 */
final class Trail {
    private static final int PAGE = 32;

    private static final int COUNT = 0;
    private static final int TOTAL = 1;
    private static final int WINDOWS = 2;
    private static final int PEAKS = 3;
    private static final int HEADER = 4;

    /** A cursor has its window's length, and the number, time and total before of its first transaction. */
    private static final int LENGTH = 0;
    private static final int NUMBER = 1;
    private static final int TIME = 2;
    private static final int BEFORE = 3;
    private static final int CURSOR = 4;

    private final Ledger.Pages pages;
    private long[] head;
    private long now;
    private int queueAt;
    private int tailAt;

    Trail(Ledger.Pages pages) {
        this.pages = pages;
    }

    /** Returns a head, which may be null, with a transaction added. The longest window is last. */
    long[] add(long[] stored, long[] windows, long time, long cents) throws Exception {
        long[] old = stored != null ? stored : new long[] {0, 0, 1, 0, 0, 0, time, 0};
        int oldQueueAt = HEADER + CURSOR * (int) old[WINDOWS];
        int oldTailAt = oldQueueAt + 2 * (int) old[PEAKS];
        int from = oldQueueAt;
        int to = oldTailAt;
        while (from < to && old[from] <= time - windows[windows.length - 1]) {
            from += 2;
        }
        while (from < to && old[to - 1] <= cents) {
            to -= 2;
        }
        int tail = old.length - oldTailAt;
        if (tail == 2 * PAGE) {
            pages.put(old[COUNT] / PAGE - 1, Arrays.copyOfRange(old, oldTailAt, old.length));
            tail = 0;
        }
        now = time;
        queueAt = HEADER + CURSOR * windows.length;
        tailAt = queueAt + to - from + 2;
        head = new long[tailAt + tail + 2];
        head[COUNT] = old[COUNT] + 1;
        head[TOTAL] = old[TOTAL] + cents;
        head[WINDOWS] = windows.length;
        head[PEAKS] = (tailAt - queueAt) / 2;
        System.arraycopy(old, from, head, queueAt, to - from);
        head[tailAt - 2] = time;
        head[tailAt - 1] = cents;
        System.arraycopy(old, oldTailAt, head, tailAt, tail);
        head[head.length - 2] = time;
        head[head.length - 1] = old[TOTAL];
        for (int i = 0; i < windows.length; i++) {
            int at = HEADER + CURSOR * i;
            // A window that a change of rules has brought starts from all that is kept.
            boolean known = at < oldQueueAt && old[at + LENGTH] == windows[i];
            System.arraycopy(old, known ? at : oldQueueAt - CURSOR, head, at, CURSOR);
            head[at + LENGTH] = windows[i];
            advance(at, i == windows.length - 1);
        }
        return head;
    }

    private void advance(int cursor, boolean longest) throws Exception {
        long paged = (head[COUNT] - 1) / PAGE * PAGE;
        long[] page = null;
        while (head[cursor + TIME] <= now - head[cursor + LENGTH]) {
            long number = ++head[cursor + NUMBER];
            if (number < paged && (page == null || number % PAGE == 0)) {
                page = pages.get(number / PAGE);
            }
            if (longest && number % PAGE == 0) {
                pages.remove(number / PAGE - 1);
            }
            long[] pairs = number < paged ? page : head;
            int at = (number < paged ? 0 : tailAt) + 2 * (int) (number % PAGE);
            head[cursor + TIME] = pairs[at];
            head[cursor + BEFORE] = pairs[at + 1];
        }
    }

    long count(int window) {
        return head[COUNT] - head[HEADER + CURSOR * window + NUMBER];
    }

    long cents(int window) {
        return head[TOTAL] - head[HEADER + CURSOR * window + BEFORE];
    }

    long greatestCents(int window) {
        int at = queueAt;
        while (head[at] <= now - head[HEADER + CURSOR * window + LENGTH]) {
            at += 2;
        }
        return head[at + 1];
    }
}
