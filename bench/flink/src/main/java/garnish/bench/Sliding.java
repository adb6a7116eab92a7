package garnish.bench;

import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.util.Collector;

/**
 * Windows of an hour, every 15 minutes. An event is added to one pane, as in Flink SQL's slicing, and a
 * result adds up four. Arguments: see {@link WindowTotals#run}.
 */
public final class Sliding extends WindowTotals {
    private static final long serialVersionUID = 1;
    private static final long SIZE = 3600_000;
    private static final long SLIDE = 15 * 60_000;

    /** The state has these for each pane. */
    private static final int END = 0;
    private static final int COUNT = 1;
    private static final int CENTS = 2;
    private static final int WIDTH = 3;

    public static void main(String[] args) throws Exception {
        new Sliding().run(args);
    }

    @Override
    public void processElement(Tuple3<Long, Long, Long> event, Context context, Collector<Line> out)
            throws IOException {
        long end = (event.f1 / SLIDE + 1) * SLIDE;
        long[] panes = state.value();
        int length = panes == null ? 0 : panes.length;
        int at = 0;
        while (at < length && panes[at + END] != end) {
            at += WIDTH;
        }
        if (at == length) {
            panes = panes == null ? new long[WIDTH] : Arrays.copyOf(panes, length + WIDTH);
            panes[at + END] = end;
            context.timerService().registerEventTimeTimer(end - 1);
        }
        panes[at + COUNT]++;
        panes[at + CENTS] += event.f2;
        state.update(panes);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Line> out) throws IOException {
        long end = time + 1;
        long[] panes = state.value();
        long count = 0;
        long cents = 0;
        int kept = 0;
        boolean inNext = false;
        for (int at = 0; at < panes.length; at += WIDTH) {
            long paneEnd = panes[at + END];
            if (paneEnd <= end) {
                count += panes[at + COUNT];
                cents += panes[at + CENTS];
            }
            if (paneEnd > end + SLIDE - SIZE) {
                inNext |= paneEnd <= end;
                System.arraycopy(panes, at, panes, kept, WIDTH);
                kept += WIDTH;
            }
        }
        out.collect(result(context.getCurrentKey(), end - SIZE, end, count, cents));
        if (inNext) {
            context.timerService().registerEventTimeTimer(time + SLIDE);
        }
        if (kept == 0) {
            state.clear();
        } else if (kept < panes.length) {
            state.update(Arrays.copyOf(panes, kept));
        }
    }
}
