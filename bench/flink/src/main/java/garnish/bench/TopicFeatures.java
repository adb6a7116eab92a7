package garnish.bench;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/**
 * {@link CardFeatures} from topic to topic, exactly once, until it is stopped. Arguments: see
 * {@link FeaturesJob}, whose EXTRA is rocksdb or heap.
 *
 * <p>One reader merges the partitions by time before the shuffle. That is far cheaper than to sort each
 * card's events in keyed state with timers, though it would not scale to many cores.
 */
public final class TopicFeatures {
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

    private TopicFeatures() {
    }

    public static void main(String[] args) throws Exception {
        FeaturesJob job = FeaturesJob.parse(args);
        TopicJob topics = job.topics();
        StreamExecutionEnvironment env = Cluster.keyed(topics.state(), job.extra());
        env.enableCheckpointing(topics.commitMillis());
        env.setBufferTimeout(topics.commitMillis() / 10);
        env.fromSource(Topics.source(topics, job.consumer()), WatermarkStrategy.noWatermarks(),
                        topics.input()).setParallelism(1)
                .flatMap(new Order(job), Types.TUPLE(Types.LONG, BYTES)).setParallelism(1)
                .keyBy(record -> record.f0, Types.LONG)
                .process(new Roll(), Topics.TYPE)
                .sinkTo(Topics.sink(topics));
        env.execute();
    }

    private static final class Order extends RichFlatMapFunction<Topics.Message, Tuple2<Long, byte[]>>
            implements CheckpointedFunction {
        private static final long serialVersionUID = 1;

        private final FeaturesJob job;
        private transient Scanner scanner;
        private transient Merge<Transaction> merge;
        private transient ListState<byte[]> waiting;

        Order(FeaturesJob job) {
            this.job = job;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            scanner = job.scanner();
            merge = new Merge<>(job.partitions(), Transaction::time);
            waiting = context.getOperatorStateStore()
                    .getListState(new ListStateDescriptor<>("waiting", BYTES));
            for (byte[] bytes : waiting.get()) {
                Transaction transaction = Transaction.decode(bytes);
                merge.add(transaction.partition(), transaction);
            }
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            waiting.update(merge.waiting().stream().map(Transaction::encode).toList());
        }

        @Override
        public void flatMap(Topics.Message message, Collector<Tuple2<Long, byte[]>> out) {
            Transaction read =
                    Transaction.parse(scanner, message.partition(), message.key(), message.value());
            merge.add(read.partition(), read);
            for (Transaction next = merge.poll(); next != null; next = merge.poll()) {
                out.collect(Tuple2.of(next.card(), next.encode()));
            }
        }
    }

    private static final class Roll extends KeyedProcessFunction<Long, Tuple2<Long, byte[]>, Topics.Message> {
        private static final long serialVersionUID = 1;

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
        public void processElement(Tuple2<Long, byte[]> record, Context context,
                Collector<Topics.Message> out) throws Exception {
            Transaction transaction = Transaction.decode(record.f1);
            byte[] value = transaction.value();
            if (transaction.hasCard()) {
                head.update(ledger.add(head.value(), transaction.time(), transaction.cents()));
                value = transaction.withFeatures(line, ledger);
            }
            out.collect(new Topics.Message(transaction.partition(), transaction.key(), value));
        }
    }
}
