package garnish.bench;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A message from a partition of the input, with the fields that its features need. */
record Transaction(int partition, long card, long time, long cents, byte[] key, byte[] value) {
    private static final int HEADER = 2 * Integer.BYTES + 3 * Long.BYTES;
    private static final byte[] NO_BYTES = new byte[0];
    private static final byte[] LABEL = Line.label("features");

    /** The scanner's paths are those of the card, the time and the amount. */
    static Transaction parse(Scanner scanner, int partition, byte[] key, byte[] value) {
        scanner.scan(value);
        long cents = scanner.texts[2] == null ? 0 : Values.cents(scanner.texts[2]);
        long time = Values.millis(scanner.texts[1]);
        return new Transaction(partition, scanner.numbers[0], time, cents, key, value);
    }

    /** Returns one with no card, which only says how far a partition has come. */
    static Transaction mark(int partition, long time) {
        return new Transaction(partition, Scanner.NO_NUMBER, time, 0, NO_BYTES, NO_BYTES);
    }

    static Transaction decode(byte[] bytes) {
        ByteBuffer header = ByteBuffer.wrap(bytes);
        int keyEnd = HEADER + header.getInt();
        return new Transaction(header.getInt(), header.getLong(), header.getLong(), header.getLong(),
                Arrays.copyOfRange(bytes, HEADER, keyEnd), Arrays.copyOfRange(bytes, keyEnd, bytes.length));
    }

    byte[] encode() {
        return ByteBuffer.allocate(HEADER + key.length + value.length).putInt(key.length).putInt(partition)
                .putLong(card).putLong(time).putLong(cents).put(key).put(value).array();
    }

    boolean hasCard() {
        return card != Scanner.NO_NUMBER;
    }

    /** Returns the value with the features that the ledger has just worked out. */
    byte[] withFeatures(Line line, Ledger ledger) {
        return line.open(value, 0, value.length).field(LABEL, ledger.features()).toValue();
    }
}
