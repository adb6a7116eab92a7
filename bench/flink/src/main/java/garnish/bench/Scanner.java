package garnish.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Finds the keys of each record in a block, with one streaming parser for the whole block. The scanner is
 * also the view of the current record, valid until the consumer returns.
 */
final class Scanner {
    static final long NO_NUMBER = Long.MIN_VALUE;
    private static final JsonFactory JSON = new JsonFactory();

    final byte[] bytes = Blocks.newBuffer();
    /** By the index of its path, a key is in one of these. */
    final long[] numbers;
    final String[] texts;
    int start;
    int end;

    private final Field root = new Field();
    private final Feed feed = new Feed();
    private JsonParser feedParser;

    /** Messages end to end, which saves making a parser for each. */
    private static final class Feed extends ByteArrayInputStream {
        Feed() {
            super(new byte[0]);
        }

        void next(byte[] message) {
            buf = message;
            pos = 0;
            count = message.length;
        }
    }

    private static final class Field {
        final Map<String, Field> children = new HashMap<>();
        int index = -1;
    }

    Scanner(List<String> paths) {
        numbers = new long[paths.size()];
        texts = new String[paths.size()];
        for (int i = 0; i < paths.size(); i++) {
            Field field = root;
            for (String name : paths.get(i).split("\\.")) {
                // Jackson interns names, so interned ones compare by identity.
                field = field.children.computeIfAbsent(name.intern(), unused -> new Field());
            }
            field.index = i;
        }
    }

    void scan(Blocks blocks, long block, Consumer<Scanner> consumer) throws IOException {
        ByteBuffer lines = blocks.read(block, bytes);
        try (JsonParser parser = JSON.createParser(bytes, lines.position(), lines.remaining())) {
            end = lines.position() - 1;
            while (parser.nextToken() != null) {
                Arrays.fill(numbers, NO_NUMBER);
                Arrays.fill(texts, null);
                start = end + 1;
                scanObject(parser, root);
                end = lines.position() + (int) parser.currentLocation().getByteOffset();
                consumer.accept(this);
            }
        }
    }

    /** Finds the keys of one message. */
    void scan(byte[] message) {
        Arrays.fill(numbers, NO_NUMBER);
        Arrays.fill(texts, null);
        feed.next(message);
        try {
            if (feedParser == null) {
                feedParser = JSON.createParser(feed);
            }
            feedParser.nextToken();
            scanObject(feedParser, root);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    byte[] copy() {
        return Arrays.copyOfRange(bytes, start, end);
    }

    private void scanObject(JsonParser parser, Field parent) throws IOException {
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            JsonToken token = parser.nextToken();
            Field field = parent.children.get(name);
            if (field == null) {
                parser.skipChildren();
            } else if (token == JsonToken.START_OBJECT) {
                scanObject(parser, field);
            } else if (token == JsonToken.VALUE_NUMBER_INT) {
                numbers[field.index] = parser.getLongValue();
            } else {
                texts[field.index] = parser.getText();
            }
        }
    }
}
