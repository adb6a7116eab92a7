package garnish.bench;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.api.java.tuple.Tuple5;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.BroadcastStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.streaming.api.functions.co.KeyedBroadcastProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/**
 * Gives each transaction the ids of the rules that fire, each of which has its own key and window.
 * Arguments: OUTPUT_DIR EVENTS RULES CARD_PATH rocksdb|heap STATE_DIR.
 *
 * <p>Rules are broadcast. One reader sends four numbers to each distinct key, not to each rule, and the
 * event's bytes straight to the task that gathers its verdicts, which are bits. That task keeps what is under
 * way on the heap, whatever the backend. Events leave in no order, must come in order of time, and keys that
 * fall silent are never cleared.
 */
public final class BroadcastRules {
    private static final byte[] NO_BYTES = new byte[0];
    private static final MapStateDescriptor<Integer, String> RULES =
            new MapStateDescriptor<>("rules", Types.INT, Types.STRING);

    /** A part is an event's id, its share of the parts that are due, two words of verdicts, and any bytes. */
    private static final TypeInformation<Tuple5<Long, Integer, Long, Long, byte[]>> PART = Types.TUPLE(
            Types.LONG, Types.INT, Types.LONG, Types.LONG,
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
    private static final OutputTag<Tuple5<Long, Integer, Long, Long, byte[]>> EVENTS =
            new OutputTag<>("events", PART);

    private BroadcastRules() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        ArrayList<String> first = new ArrayList<>(Files.readAllLines(Path.of(args[2])));
        StreamExecutionEnvironment env = Cluster.keyed(new File(args[5]), args[4]);
        BroadcastStream<String> rules = env.fromData(first).setParallelism(1).broadcast(RULES);
        SingleOutputStreamOperator<Tuple4<Long, Long, Long, Long>> scattered =
                env.fromSequence(0, events.count() - 1).setParallelism(1)
                        .connect(rules)
                        .process(new Scatter(events, args[3], first),
                                Types.<Tuple4<Long, Long, Long, Long>>TUPLE(
                                        Types.LONG, Types.LONG, Types.LONG, Types.LONG))
                        .setParallelism(1);
        scattered.keyBy(record -> record.f0, Types.LONG)
                .connect(rules)
                .process(new Judge(first), PART)
                .union(scattered.getSideOutput(EVENTS))
                .partitionCustom((Long id, int tasks) -> (int) (id % tasks), new EventId())
                .process(new Gather(), Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class EventId
            implements KeySelector<Tuple5<Long, Integer, Long, Long, byte[]>, Long> {
        private static final long serialVersionUID = 1;

        @Override
        public Long getKey(Tuple5<Long, Integer, Long, Long, byte[]> part) {
            return part.f0;
        }
    }

    /** Emits (key, id, time, cents). A key's lowest bits say which fields it has. */
    private static final class Scatter
            extends BroadcastProcessFunction<Long, String, Tuple4<Long, Long, Long, Long>> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final String cardPath;
        private final ArrayList<String> first;
        private transient Scanner scanner;
        private transient RuleBook book;

        Scatter(Blocks events, String cardPath, ArrayList<String> first) {
            this.events = events;
            this.cardPath = cardPath;
            this.first = first;
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of("id", cardPath, "merchant_id", "currency", "ts", "amount"));
        }

        @Override
        public void processBroadcastElement(String rule, Context context,
                Collector<Tuple4<Long, Long, Long, Long>> out) throws Exception {
            context.getBroadcastState(RULES).put(KeyedRule.parse(rule).number(), rule);
            book = null;
        }

        @Override
        public void processElement(Long block, ReadOnlyContext context,
                Collector<Tuple4<Long, Long, Long, Long>> out) throws Exception {
            if (book == null) {
                book = new RuleBook(first, context.getBroadcastState(RULES).immutableEntries());
            }
            Tuple4<Long, Long, Long, Long> copy = new Tuple4<>();
            scanner.scan(events, block, record -> {
                copy.setFields(0L, record.numbers[0],
                        Values.millis(record.texts[4]), Values.cents(record.texts[5]));
                for (int key : book.keys) {
                    copy.f0 = keyOf(key, record);
                    out.collect(copy);
                }
                context.output(EVENTS, Tuple5.of(copy.f1, book.keys.length, 0L, 0L, record.copy()));
            });
        }

        private static long keyOf(int fields, Scanner record) {
            long card = (fields & KeyedRule.CARD) == 0 ? 0 : record.numbers[1];
            long merchant = (fields & KeyedRule.MERCHANT) == 0 ? 0 : record.numbers[2];
            long currency = (fields & KeyedRule.CURRENCY) == 0 ? 0 : record.texts[3].hashCode();
            return ((card << 12 | merchant) << 17 | currency) * KeyedRule.KEYS + fields;
        }
    }

    private static final class Judge
            extends KeyedBroadcastProcessFunction<Long, Tuple4<Long, Long, Long, Long>, String,
            Tuple5<Long, Integer, Long, Long, byte[]>> {
        private static final long serialVersionUID = 1;

        private final ArrayList<String> first;
        private transient ValueState<long[]> head;
        private transient Trail trail;
        private transient RuleBook book;
        private transient Tuple5<Long, Integer, Long, Long, byte[]> part;

        Judge(ArrayList<String> first) {
            this.first = first;
        }

        @Override
        public void open(OpenContext context) {
            head = getRuntimeContext().getState(new ValueStateDescriptor<>("head", StatePages.LONGS));
            trail = new Trail(StatePages.open(getRuntimeContext()));
            part = new Tuple5<>();
        }

        @Override
        public void processBroadcastElement(String rule, Context context,
                Collector<Tuple5<Long, Integer, Long, Long, byte[]>> out) throws Exception {
            context.getBroadcastState(RULES).put(KeyedRule.parse(rule).number(), rule);
            book = null;
        }

        @Override
        public void processElement(Tuple4<Long, Long, Long, Long> record, ReadOnlyContext context,
                Collector<Tuple5<Long, Integer, Long, Long, byte[]>> out) throws Exception {
            if (book == null) {
                book = new RuleBook(first, context.getBroadcastState(RULES).immutableEntries());
            }
            int key = (int) (record.f0 % KeyedRule.KEYS);
            head.update(trail.add(head.value(), book.windows[key], record.f2, record.f3));
            long[] verdicts = new long[2];
            for (int i = 0; i < book.rules[key].length; i++) {
                KeyedRule rule = book.rules[key][i];
                int window = book.windowOf[key][i];
                long greatest = rule.function() == KeyedRule.Function.MAX ? trail.greatestCents(window) : 0;
                if (rule.fires(trail.count(window), trail.cents(window), greatest)) {
                    verdicts[rule.number() / Long.SIZE] |= 1L << rule.number();
                }
            }
            part.setFields(record.f1, -1, verdicts[0], verdicts[1], NO_BYTES);
            out.collect(part);
        }
    }

    /** An event is whole once the shares of its parts add up to nothing. */
    private static final class Gather extends ProcessFunction<Tuple5<Long, Integer, Long, Long, byte[]>, Line>
            implements CheckpointedFunction {
        private static final long serialVersionUID = 1;
        private static final byte[] LABEL = Line.label("rules");

        private transient Map<Long, Tuple5<Long, Integer, Long, Long, byte[]>> underWay;
        private transient ListState<Tuple5<Long, Integer, Long, Long, byte[]>> saved;
        private transient Line line;
        private transient StringBuilder ids;

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            underWay = new HashMap<>();
            saved = context.getOperatorStateStore()
                    .getListState(new ListStateDescriptor<>("under way", PART));
            saved.get().forEach(event -> underWay.put(event.f0, event));
            line = new Line();
            ids = new StringBuilder();
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            saved.update(new ArrayList<>(underWay.values()));
        }

        @Override
        public void processElement(Tuple5<Long, Integer, Long, Long, byte[]> part, Context context,
                Collector<Line> out) {
            Tuple5<Long, Integer, Long, Long, byte[]> event =
                    underWay.computeIfAbsent(part.f0, id -> Tuple5.of(id, 0, 0L, 0L, NO_BYTES));
            event.f1 += part.f1;
            event.f2 |= part.f2;
            event.f3 |= part.f3;
            if (part.f4.length > 0) {
                event.f4 = part.f4;
            }
            if (event.f1 != 0) {
                return;
            }
            underWay.remove(part.f0);
            ids.setLength(0);
            ids.append('[');
            appendIds(event.f2, 0);
            appendIds(event.f3, Long.SIZE);
            byte[] list = ids.append(']').toString().getBytes(StandardCharsets.ISO_8859_1);
            out.collect(line.open(event.f4, 0, event.f4.length).field(LABEL, list).close());
        }

        private void appendIds(long verdicts, int firstNumber) {
            for (long rest = verdicts; rest != 0; rest &= rest - 1) {
                int number = firstNumber + Long.numberOfTrailingZeros(rest);
                ids.append(ids.length() > 1 ? ",\"r" : "\"r");
                ids.append(number / 10).append(number % 10).append('"');
            }
        }
    }
}
