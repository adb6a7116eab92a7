package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * A job that counts and sums events in windows. All that a key has open is one value on RocksDB, so an event
 * costs one read and one write, where Flink's own window operator makes several. Timers are on the heap, and
 * a closed window is forgotten. Only (key, time, cents) is shuffled.
 */
abstract class WindowTotals extends KeyedProcessFunction<Long, Tuple3<Long, Long, Long>, Line> {
    private static final long serialVersionUID = 1;
    private static final Duration LATENESS = Duration.ofSeconds(2);

    transient ValueState<long[]> state;

    private String beforeKey;
    private String afterKey;
    private transient StringBuilder text;
    private transient Line line;

    /** Arguments: OUTPUT_DIR EVENTS STATE_DIR ROCKSDB_MEMORY KEY_PATH. */
    void run(String[] args) throws Exception {
        String keyPath = args[4];
        beforeKey = "{\"" + keyPath.replace(".", "\":{\"") + "\":";
        afterKey = "}".repeat(keyPath.split("\\.").length - 1);
        Blocks events = new Blocks(new File(args[1]));
        StreamExecutionEnvironment env = Cluster.durable(new File(args[2]), args[3]);
        // Blocks are dealt to the readers in turn, so that none runs ahead in event time.
        env.fromSequence(0, events.count() - 1).setParallelism(1).rebalance()
                .flatMap(new Read(events, keyPath), Types.TUPLE(Types.LONG, Types.LONG, Types.LONG))
                .assignTimestampsAndWatermarks(
                        WatermarkStrategy.<Tuple3<Long, Long, Long>>forBoundedOutOfOrderness(LATENESS)
                                .withTimestampAssigner((record, unused) -> record.f1))
                .keyBy(record -> record.f0, Types.LONG)
                .process(this, Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    @Override
    public void open(OpenContext context) {
        state = getRuntimeContext().getState(
                new ValueStateDescriptor<>("open", PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO));
        text = new StringBuilder();
        line = new Line();
    }

    Line result(long key, long start, long end, long count, long cents) {
        text.setLength(0);
        text.append(beforeKey).append(key).append(afterKey);
        Values.appendTime(text.append(",\"window_start\":\""), start);
        Values.appendTime(text.append("\",\"window_end\":\""), end);
        Values.appendAmount(text.append("\",\"n\":").append(count).append(",\"total\":"), cents);
        byte[] object = text.append('}').toString().getBytes(StandardCharsets.ISO_8859_1);
        return line.open(object, 0, object.length).close();
    }

    private static final class Read extends RichFlatMapFunction<Long, Tuple3<Long, Long, Long>> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final String keyPath;
        private transient Scanner scanner;

        Read(Blocks events, String keyPath) {
            this.events = events;
            this.keyPath = keyPath;
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of(keyPath, "ts", "amount"));
        }

        @Override
        public void flatMap(Long block, Collector<Tuple3<Long, Long, Long>> out) throws IOException {
            scanner.scan(events, block, record -> out.collect(Tuple3.of(record.numbers[0],
                    Values.millis(record.texts[1]), Values.cents(record.texts[2]))));
        }
    }
}
