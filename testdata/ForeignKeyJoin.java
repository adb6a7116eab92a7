import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/**
 * ForeignKeyJoin BROKERS STATE_DIR CUSTOMERS REGIONS OUTPUT joins each customer to its region with Kafka Streams,
 * until its standard input ends. Values are flat JSON objects, and a customer's last member is its region.
 */
public class ForeignKeyJoin {
    public static void main(String[] args) throws Exception {
        StreamsBuilder builder = new StreamsBuilder();
        KTable<String, String> customers = builder.table(args[2]);
        KTable<String, String> regions = builder.table(args[3]);
        customers.join(regions, ForeignKeyJoin::regionOf, ForeignKeyJoin::joined).toStream().to(args[4]);
        Properties settings = new Properties();
        settings.putAll(Map.of(
                "application.id", args[4],
                "bootstrap.servers", args[0],
                "state.dir", args[1],
                "default.key.serde", Serdes.StringSerde.class,
                "default.value.serde", Serdes.StringSerde.class,
                "dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class,
                "statestore.cache.max.bytes", 0,
                "commit.interval.ms", 100,
                "producer.linger.ms", 5));
        new KafkaStreams(builder.build(), settings).start();
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    static String regionOf(String customer) {
        String[] parts = customer.split("\"");
        return parts[parts.length - 2];
    }

    static String joined(String customer, String region) {
        return customer.substring(0, customer.length() - 1) + ",\"regions\":" + region + "}";
    }
}
