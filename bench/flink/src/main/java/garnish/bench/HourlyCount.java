package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * Counts each key's events by the hour, incrementally, with counts on RocksDB and timers on the heap.
 * Arguments: OUTPUT_DIR EVENTS KEY_PATH STATE_DIR ROCKSDB_MEMORY.
 *
 * <p>Blocks are dealt to the readers in turn, so that all parse in parallel and none runs ahead in event
 * time. Only a key and a time are shuffled.
 */
public final class HourlyCount {
    private HourlyCount() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        StreamExecutionEnvironment env = Cluster.durable(new File(args[3]), args[4]);
        env.fromSequence(0, events.count() - 1).setParallelism(1).rebalance()
                .flatMap(new Read(events, args[2]), Types.TUPLE(Types.LONG, Types.LONG))
                .assignTimestampsAndWatermarks(WatermarkStrategy.<Tuple2<Long, Long>>forMonotonousTimestamps()
                        .withTimestampAssigner((record, unused) -> record.f1))
                .keyBy(record -> record.f0, Types.LONG)
                .window(TumblingEventTimeWindows.of(Duration.ofHours(1)))
                .aggregate(new Count(), new Write(args[2]), Types.LONG, Types.LONG, Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class Read extends RichFlatMapFunction<Long, Tuple2<Long, Long>> {
        private static final long serialVersionUID = 1;
        private static final int TO_THE_SECOND = "2026-01-01T00:00:00".length();

        private final Blocks events;
        private final String keyPath;
        private transient Scanner scanner;
        private String second = "none";
        private long secondMillis;

        Read(Blocks events, String keyPath) {
            this.events = events;
            this.keyPath = keyPath;
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of(keyPath, "ts"));
        }

        @Override
        public void flatMap(Long block, Collector<Tuple2<Long, Long>> out) throws IOException {
            scanner.scan(events, block,
                    record -> out.collect(Tuple2.of(record.numbers[0], millis(record.texts[1]))));
        }

        /** Parses each second once, and drops its fraction, which moves no event to another hour. */
        private long millis(String time) {
            if (!time.startsWith(second)) {
                second = time.substring(0, TO_THE_SECOND);
                secondMillis = Instant.parse(second + "Z").toEpochMilli();
            }
            return secondMillis;
        }
    }

    private static final class Count implements AggregateFunction<Tuple2<Long, Long>, Long, Long> {
        private static final long serialVersionUID = 1;

        @Override
        public Long createAccumulator() {
            return 0L;
        }

        @Override
        public Long add(Tuple2<Long, Long> record, Long count) {
            return count + 1;
        }

        @Override
        public Long getResult(Long count) {
            return count;
        }

        @Override
        public Long merge(Long a, Long b) {
            return a + b;
        }
    }

    private static final class Write extends ProcessWindowFunction<Long, Line, Long, TimeWindow> {
        private static final long serialVersionUID = 1;

        private final String beforeKey;
        private final String afterKey;
        private transient Line line;
        private transient TimeWindow window;
        private transient String beforeCount;

        Write(String keyPath) {
            beforeKey = "{\"" + keyPath.replace(".", "\":{\"") + "\":";
            afterKey = "}".repeat(keyPath.split("\\.").length - 1);
        }

        @Override
        public void open(OpenContext context) {
            line = new Line();
        }

        @Override
        public void process(Long key, Context context, Iterable<Long> counts, Collector<Line> out) {
            if (!context.window().equals(window)) {
                window = context.window();
                beforeCount = afterKey + ",\"window_start\":\"" + Instant.ofEpochMilli(window.getStart())
                        + "\",\"window_end\":\"" + Instant.ofEpochMilli(window.getEnd()) + "\",\"n\":";
            }
            byte[] object = (beforeKey + key + beforeCount + counts.iterator().next() + "}")
                    .getBytes(StandardCharsets.UTF_8);
            out.collect(line.open(object, 0, object.length).close());
        }
    }
}
