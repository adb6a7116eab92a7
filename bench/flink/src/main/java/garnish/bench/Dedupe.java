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
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * Drops each event that is less than an hour from one of its id that has passed. Arguments: OUTPUT_DIR EVENTS
 * STATE_DIR ROCKSDB_MEMORY ID_PATH.
 *
 * <p>Events travel as (id, time, bytes) from one reader, so the first to arrive is the first in the file. An
 * id costs one read and one write. None is ever cleared, which spares Flink timers and a compaction filter.
 */
public final class Dedupe {
    private static final long WITHIN = 3600_000;

    private Dedupe() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        StreamExecutionEnvironment env = Cluster.durable(new File(args[2]), args[3]);
        env.fromSequence(0, events.count() - 1).setParallelism(1)
                .flatMap(new Read(events, args[4]), Types.TUPLE(Types.STRING, Types.LONG,
                        PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)).setParallelism(1)
                .keyBy(record -> record.f0, Types.STRING)
                .process(new PassFirst(), Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class Read extends RichFlatMapFunction<Long, Tuple3<String, Long, byte[]>> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final String idPath;
        private transient Scanner scanner;

        Read(Blocks events, String idPath) {
            this.events = events;
            this.idPath = idPath;
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of(idPath, "ts"));
        }

        @Override
        public void flatMap(Long block, Collector<Tuple3<String, Long, byte[]>> out) throws IOException {
            scanner.scan(events, block, record ->
                    out.collect(Tuple3.of(record.texts[0], Values.millis(record.texts[1]), record.copy())));
        }
    }

    private static final class PassFirst
            extends KeyedProcessFunction<String, Tuple3<String, Long, byte[]>, Line> {
        private static final long serialVersionUID = 1;

        private transient ValueState<Long> passed;
        private transient Line line;

        @Override
        public void open(OpenContext context) {
            passed = getRuntimeContext().getState(new ValueStateDescriptor<>("passed", Types.LONG));
            line = new Line();
        }

        @Override
        public void processElement(Tuple3<String, Long, byte[]> record, Context context, Collector<Line> out)
                throws IOException {
            Long last = passed.value();
            if (last == null || record.f1 - last >= WITHIN) {
                passed.update(record.f1);
                out.collect(line.open(record.f2, 0, record.f2.length).close());
            }
        }
    }
}
