package garnish.bench;

import java.util.Properties;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Flink's ends of a topic-to-topic job: raw bytes in, and out exactly once. */
final class Topics {
    static final TypeInformation<Message> TYPE = new GenericTypeInfo<>(Message.class);

    private Topics() {
    }

    static KafkaSource<Message> source(TopicJob job, Properties settings) {
        settings.put("register.consumer.metrics", "false");
        return KafkaSource.<Message>builder()
                .setProperties(settings)
                .setGroupId(job.id())
                .setTopics(job.input())
                .setDeserializer(new Raw())
                .build();
    }

    static KafkaSink<Message> sink(TopicJob job) {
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
    record Message(int partition, byte[] key, byte[] value) {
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
            out.collect(new Message(event.partition(), event.key(), event.value()));
        }

        @Override
        public TypeInformation<Message> getProducedType() {
            return TYPE;
        }
    }
}
