package garnish.bench;

import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Left-joins a topic to tables in shared maps with Flink, exactly once, in one operator chain with no
 * shuffle, until it is stopped. Arguments: see {@link TopicJob}.
 */
public final class TopicJoin {
    private static final TypeInformation<Message> TYPE = new GenericTypeInfo<>(Message.class);

    private TopicJoin() {
    }

    public static void main(String[] args) throws Exception {
        TopicJob job = TopicJob.parse(args);
        // The tables load while the cluster starts.
        CompletableFuture.allOf(
                job.joins().stream().map(join -> Table.load(job, join)).toArray(CompletableFuture<?>[]::new))
                .thenRun(TopicJob::announceTables);
        StreamExecutionEnvironment env = Cluster.transactional(job.state(), job.commitMillis());
        env.fromSource(source(job), WatermarkStrategy.noWatermarks(), job.input())
                .map(new Enrich(job), TYPE)
                .sinkTo(sink(job));
        env.execute();
    }

    private static KafkaSource<Message> source(TopicJob job) {
        Properties settings = job.consumer();
        settings.put("register.consumer.metrics", "false");
        return KafkaSource.<Message>builder()
                .setProperties(settings)
                .setGroupId(job.id())
                .setTopics(job.input())
                .setDeserializer(new Raw())
                .build();
    }

    private static KafkaSink<Message> sink(TopicJob job) {
        Properties settings = job.producer();
        settings.put("register.producer.metrics", "false");
        return KafkaSink.<Message>builder()
                .setKafkaProducerConfig(settings)
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(job.id())
                .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
                .setRecordSerializer(KafkaRecordSerializationSchema.<Message>builder()
                        .setTopic(job.output())
                        .<Message>setKeySerializationSchema(Message::key)
                        .setValueSerializationSchema(new Value())
                        .build())
                .build();
    }

    /** It never leaves its operator chain, so it is never serialized. */
    private record Message(byte[] key, byte[] value) {
    }

    /** Not a lambda, because the sink reads its type argument. */
    private static final class Value implements SerializationSchema<Message> {
        private static final long serialVersionUID = 1;

        @Override
        public byte[] serialize(Message message) {
            return message.value();
        }
    }

    private static final class Raw implements KafkaRecordDeserializationSchema<Message> {
        private static final long serialVersionUID = 1;

        @Override
        public void deserialize(ConsumerRecord<byte[], byte[]> event, Collector<Message> out) {
            out.collect(new Message(event.key(), event.value()));
        }

        @Override
        public TypeInformation<Message> getProducedType() {
            return TYPE;
        }
    }

    private static final class Enrich extends RichMapFunction<Message, Message> {
        private static final long serialVersionUID = 1;

        private final TopicJob job;
        private transient Table[] tables;
        private transient Scanner scanner;
        private transient Line line;

        Enrich(TopicJob job) {
            this.job = job;
        }

        @Override
        public void open(OpenContext context) {
            tables = job.joins().stream().map(join -> Table.load(job, join).join()).toArray(Table[]::new);
            scanner = job.scanner();
            line = new Line();
        }

        @Override
        public Message map(Message event) {
            scanner.scan(event.value());
            line.open(event.value(), 0, event.value().length);
            for (int i = 0; i < tables.length; i++) {
                line.field(job.joins().get(i).label(), tables[i].get(scanner, i));
            }
            return new Message(event.key(), line.toValue());
        }
    }
}
