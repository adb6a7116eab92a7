package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Joins events to one table in keyed state on RocksDB. With "events-first", events wait in list state for
 * their rows; with "rows-first", a miss leaves at once.
 * Arguments: OUTPUT_DIR EVENTS TABLE KEY_PATH INTO ORDER STATE_DIR ROCKSDB_MEMORY.
 *
 * <p>Both files travel as one stream of (key, is a row, bytes) from one reader. A two-input operator cannot
 * choose which input to read first while checkpoints are on, and several readers would race.
 */
public final class KeyedJoin {
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

    private KeyedJoin() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        Blocks rows = new Blocks(new File(args[2]));
        boolean eventsFirst = switch (args[5]) {
            case "events-first" -> true;
            case "rows-first" -> false;
            default -> throw new IllegalArgumentException(args[5] + " is not events-first or rows-first");
        };
        StreamExecutionEnvironment env = Cluster.durable(new File(args[6]), args[7]);
        env.fromSequence(0, events.count() + rows.count() - 1).setParallelism(1)
                .flatMap(new Read(events, args[3], rows, eventsFirst),
                        Types.TUPLE(Types.LONG, Types.BOOLEAN, BYTES)).setParallelism(1)
                .keyBy(record -> record.f0, Types.LONG)
                .process(new Join(Line.label(args[4]), eventsFirst), Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class Read extends RichFlatMapFunction<Long, Tuple3<Long, Boolean, byte[]>> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final String keyPath;
        private final Blocks rows;
        private final boolean eventsFirst;
        private final long firstCount;
        private transient Scanner eventScanner;
        private transient Scanner rowScanner;

        Read(Blocks events, String keyPath, Blocks rows, boolean eventsFirst) {
            this.events = events;
            this.keyPath = keyPath;
            this.rows = rows;
            this.eventsFirst = eventsFirst;
            firstCount = (eventsFirst ? events : rows).count();
        }

        @Override
        public void open(OpenContext context) {
            eventScanner = new Scanner(List.of(keyPath));
            rowScanner = new Scanner(Table.KEY);
        }

        @Override
        public void flatMap(Long number, Collector<Tuple3<Long, Boolean, byte[]>> out) throws IOException {
            boolean inFirst = number < firstCount;
            boolean isRow = inFirst != eventsFirst;
            long block = inFirst ? number : number - firstCount;
            (isRow ? rowScanner : eventScanner).scan(isRow ? rows : events, block,
                    record -> out.collect(Tuple3.of(record.numbers[0], isRow, record.copy())));
        }
    }

    private static final class Join extends KeyedProcessFunction<Long, Tuple3<Long, Boolean, byte[]>, Line> {
        private static final long serialVersionUID = 1;

        private final byte[] label;
        private final boolean waits;
        private transient ValueState<byte[]> row;
        private transient ListState<byte[]> waiting;
        private transient Line line;

        Join(byte[] label, boolean waits) {
            this.label = label;
            this.waits = waits;
        }

        @Override
        public void open(OpenContext context) {
            row = getRuntimeContext().getState(new ValueStateDescriptor<>("row", BYTES));
            if (waits) {
                waiting = getRuntimeContext().getListState(new ListStateDescriptor<>("waiting", BYTES));
            }
            line = new Line();
        }

        @Override
        public void processElement(Tuple3<Long, Boolean, byte[]> record, Context context, Collector<Line> out)
                throws Exception {
            if (record.f1) {
                onRow(record.f2, out);
            } else {
                onEvent(record.f2, out);
            }
        }

        private void onRow(byte[] bytes, Collector<Line> out) throws Exception {
            row.update(bytes);
            Iterable<byte[]> events = waits ? waiting.get() : List.of();
            boolean released = false;
            for (byte[] event : events) {
                out.collect(splice(event, bytes));
                released = true;
            }
            if (released) {
                waiting.clear();
            }
        }

        private void onEvent(byte[] event, Collector<Line> out) throws Exception {
            byte[] match = row.value();
            if (match == null && waits) {
                waiting.add(event);
            } else {
                out.collect(splice(event, match));
            }
        }

        private Line splice(byte[] event, byte[] match) {
            return line.open(event, 0, event.length).field(label, match).close();
        }
    }
}
