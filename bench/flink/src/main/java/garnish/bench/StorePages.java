package garnish.bench;

import java.nio.ByteBuffer;
import org.apache.kafka.streams.state.KeyValueStore;

/** The ledger of one card at a time in a store of Kafka Streams. */
final class StorePages implements Ledger.Pages {
    /** The number under which a card's head is kept. */
    static final long HEAD = -1;

    long card;

    private final KeyValueStore<byte[], byte[]> store;

    StorePages(KeyValueStore<byte[], byte[]> store) {
        this.store = store;
    }

    @Override
    public long[] get(long number) {
        byte[] bytes = store.get(key(number));
        if (bytes == null) {
            return null;
        }
        long[] page = new long[bytes.length / Long.BYTES];
        ByteBuffer.wrap(bytes).asLongBuffer().get(page);
        return page;
    }

    @Override
    public void put(long number, long[] page) {
        ByteBuffer bytes = ByteBuffer.allocate(page.length * Long.BYTES);
        bytes.asLongBuffer().put(page);
        store.put(key(number), bytes.array());
    }

    @Override
    public void remove(long number) {
        store.put(key(number), null);
    }

    private byte[] key(long number) {
        return ByteBuffer.allocate(2 * Long.BYTES).putLong(card).putLong(number).array();
    }
}
