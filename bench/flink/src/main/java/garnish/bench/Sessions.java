package garnish.bench;

import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.util.Collector;

/**
 * Sessions with a gap of 30 minutes. A session's timer stays where it is when the session grows, and is set
 * again if it fires too soon. Arguments: see {@link WindowTotals#run}.
 */
public final class Sessions extends WindowTotals {
    private static final long serialVersionUID = 1;
    private static final long GAP = 30 * 60_000;

    /** The state has these for each open session. */
    private static final int START = 0;
    private static final int END = 1;
    private static final int COUNT = 2;
    private static final int CENTS = 3;
    private static final int WIDTH = 4;

    public static void main(String[] args) throws Exception {
        new Sessions().run(args);
    }

    @Override
    public void processElement(Tuple3<Long, Long, Long> event, Context context, Collector<Line> out)
            throws IOException {
        long[] merged = {event.f1, event.f1 + GAP, 1, event.f2};
        long[] open = state.value();
        int kept = open == null ? 0 : absorb(merged, open);
        if (merged[COUNT] == 1) {
            context.timerService().registerEventTimeTimer(merged[END] - 1);
        }
        long[] all = Arrays.copyOf(merged, WIDTH + kept);
        if (kept > 0) {
            System.arraycopy(open, 0, all, WIDTH, kept);
        }
        state.update(all);
    }

    /** Adds to merged the sessions that overlap it, and returns the length of the others, which move up. */
    private static int absorb(long[] merged, long[] open) {
        int kept = 0;
        for (int at = 0; at < open.length; at += WIDTH) {
            if (open[at + START] < merged[END] && merged[START] < open[at + END]) {
                merged[START] = Math.min(merged[START], open[at + START]);
                merged[END] = Math.max(merged[END], open[at + END]);
                merged[COUNT] += open[at + COUNT];
                merged[CENTS] += open[at + CENTS];
            } else {
                System.arraycopy(open, at, open, kept, WIDTH);
                kept += WIDTH;
            }
        }
        return kept;
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Line> out) throws IOException {
        long[] open = state.value();
        if (open == null) {
            return;
        }
        int kept = 0;
        for (int at = 0; at < open.length; at += WIDTH) {
            if (open[at + END] - 1 <= context.timerService().currentWatermark()) {
                out.collect(result(context.getCurrentKey(), open[at + START], open[at + END],
                        open[at + COUNT], open[at + CENTS]));
            } else {
                context.timerService().registerEventTimeTimer(open[at + END] - 1);
                System.arraycopy(open, at, open, kept, WIDTH);
                kept += WIDTH;
            }
        }
        if (kept == 0) {
            state.clear();
        } else if (kept < open.length) {
            state.update(Arrays.copyOf(open, kept));
        }
    }
}
