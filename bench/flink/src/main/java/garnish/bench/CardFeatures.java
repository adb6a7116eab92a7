package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Gives each transaction its card's exact count and sum over 24 hours, after a history that is not output.
 * Arguments: OUTPUT_DIR EVENTS HISTORY CARD_PATH rocksdb|heap STATE_DIR.
 *
 * <p>Both files travel as one stream of (card, time, cents, bytes) from one reader, which keeps each card's
 * order of arrival; a row of history has no bytes. A card with few transactions costs one read and one write
 * of state. Cards that fall silent are never cleared, which spares Flink the timers that Garnish keeps.
 */
public final class CardFeatures {
    private static final byte[] NO_BYTES = new byte[0];

    private CardFeatures() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        Blocks history = new Blocks(new File(args[2]));
        StreamExecutionEnvironment env = Cluster.keyed(new File(args[5]), args[4]);
        env.fromSequence(0, history.count() + events.count() - 1).setParallelism(1)
                .flatMap(new Read(history, events, args[3]), Types.TUPLE(Types.LONG, Types.LONG, Types.LONG,
                        PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)).setParallelism(1)
                .keyBy(record -> record.f0, Types.LONG)
                .process(new Roll(), Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class Read extends RichFlatMapFunction<Long, Tuple4<Long, Long, Long, byte[]>> {
        private static final long serialVersionUID = 1;

        private final Blocks history;
        private final Blocks events;
        private final String cardPath;
        private final long historyCount;
        private transient Scanner scanner;

        Read(Blocks history, Blocks events, String cardPath) {
            this.history = history;
            this.events = events;
            this.cardPath = cardPath;
            historyCount = history.count();
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of(cardPath, "ts", "amount"));
        }

        @Override
        public void flatMap(Long number, Collector<Tuple4<Long, Long, Long, byte[]>> out) throws IOException {
            boolean past = number < historyCount;
            scanner.scan(past ? history : events, past ? number : number - historyCount,
                    record -> out.collect(Tuple4.of(record.numbers[0], Values.millis(record.texts[1]),
                            Values.cents(record.texts[2]), past ? NO_BYTES : record.copy())));
        }
    }

    private static final class Roll
            extends KeyedProcessFunction<Long, Tuple4<Long, Long, Long, byte[]>, Line> {
        private static final long serialVersionUID = 1;
        private static final byte[] LABEL = Line.label("features");

        private transient ValueState<long[]> head;
        private transient Ledger ledger;
        private transient Line line;

        @Override
        public void open(OpenContext context) {
            head = getRuntimeContext().getState(new ValueStateDescriptor<>("head", StatePages.LONGS));
            ledger = new Ledger(StatePages.open(getRuntimeContext()));
            line = new Line();
        }

        @Override
        public void processElement(Tuple4<Long, Long, Long, byte[]> record, Context context,
                Collector<Line> out) throws Exception {
            head.update(ledger.add(head.value(), record.f1, record.f2));
            if (record.f3.length > 0) {
                out.collect(line.open(record.f3, 0, record.f3.length)
                        .field(LABEL, ledger.features()).close());
            }
        }
    }
}
