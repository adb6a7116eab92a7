package garnish.bench;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A card's transactions as (time, cents) pairs in order of time, with a running sum. The newest are in the
 * card's head, after a header; older ones are in pages. A transaction costs the same however many its window
 * holds, provided that it is no further out of order than LATENESS.
 */
final class Ledger {
    private static final long WINDOW = 24 * 3600_000L;
    private static final long LATENESS = 2000;
    private static final int PAGE = 32;

    /** The header has the numbers of the first kept pair and of the head's first, and the kept sum. */
    private static final int FIRST = 0;
    private static final int PAGED = 1;
    private static final int SUM = 2;
    private static final int HEADER = 3;

    /** Where the current card's pages are kept, by number. */
    interface Pages {
        long[] get(long number) throws Exception;

        void put(long number, long[] page) throws Exception;

        void remove(long number) throws Exception;
    }

    private final Pages pages;
    private final StringBuilder text = new StringBuilder();
    private long count;
    private long cents;

    Ledger(Pages pages) {
        this.pages = pages;
    }

    /** Adds a transaction to a head, which may be null, works out its window, and returns the new head. */
    long[] add(long[] old, long time, long amount) throws Exception {
        long[] head = old == null ? new long[HEADER + 2] : Arrays.copyOf(old, old.length + 2);
        long later = 0;
        int at = head.length - 2;
        for (; at > HEADER && head[at - 2] > time; at -= 2) {
            head[at] = head[at - 2];
            head[at + 1] = head[at - 1];
            later += head[at + 1];
        }
        head[at] = time;
        head[at + 1] = amount;
        head[SUM] += amount;
        cents = head[SUM] - later;
        long start = skipOld(head, time - WINDOW);
        count = head[PAGED] + (at - HEADER) / 2 + 1 - start;
        return trim(head, time);
    }

    /** Returns the number of the first pair after a time, and lets go of those that no window can need. */
    private long skipOld(long[] head, long until) throws Exception {
        long[] page = null;
        for (long number = head[FIRST];; number++) {
            boolean paged = number < head[PAGED];
            if (paged && (page == null || number % PAGE == 0)) {
                page = pages.get(number / PAGE);
            }
            long[] pairs = paged ? page : head;
            int at = (int) (paged ? 2 * (number % PAGE) : HEADER + 2 * (number - head[PAGED]));
            if (pairs[at] > until) {
                return number;
            }
            cents -= pairs[at + 1];
            if (pairs[at] <= until - LATENESS) {
                letGoOfFirst(head, pairs[at + 1]);
            }
        }
    }

    private void letGoOfFirst(long[] head, long amount) throws Exception {
        long number = head[FIRST]++;
        head[SUM] -= amount;
        if (number < head[PAGED] && head[FIRST] % PAGE == 0) {
            pages.remove(number / PAGE);
        }
    }

    /** Takes out of the head what has been let go, or else a page that nothing can be inserted into. */
    private long[] trim(long[] head, long time) throws Exception {
        int cut = 0;
        if (head[FIRST] >= head[PAGED]) {
            cut = (int) (2 * (head[FIRST] - head[PAGED]));
            head[FIRST] = 0;
            head[PAGED] = 0;
        }
        int pageEnd = HEADER + 2 * PAGE;
        if (cut == 0 && head.length > pageEnd && head[pageEnd] < time - LATENESS) {
            pages.put(head[PAGED] / PAGE, Arrays.copyOfRange(head, HEADER, pageEnd));
            head[PAGED] += PAGE;
            cut = 2 * PAGE;
        }
        if (cut == 0) {
            return head;
        }
        long[] trimmed = Arrays.copyOfRange(head, cut, head.length);
        System.arraycopy(head, 0, trimmed, 0, HEADER);
        return trimmed;
    }

    /** Returns the last transaction's features as JSON. */
    byte[] features() {
        text.setLength(0);
        Values.appendAmount(text.append("{\"count\":").append(count).append(",\"sum\":"), cents);
        return text.append('}').toString().getBytes(StandardCharsets.ISO_8859_1);
    }
}
