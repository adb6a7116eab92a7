package garnish.bench;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.GenericTypeInfo;

/** An output line, spliced from raw bytes. It is reused, and never leaves its operator chain. */
final class Line {
    static final TypeInformation<Line> TYPE = new GenericTypeInfo<>(Line.class);
    private static final byte[] NULL = "null".getBytes(StandardCharsets.UTF_8);
    private static final byte[] END = "}\n".getBytes(StandardCharsets.UTF_8);

    byte[] bytes = new byte[1024];
    int length;

    /** Returns what goes between an object's last field and the value of a new one. */
    static byte[] label(String name) {
        return (",\"" + name + "\":").getBytes(StandardCharsets.UTF_8);
    }

    /** Starts over with the event, less its closing brace. */
    Line open(byte[] event, int start, int end) {
        length = 0;
        append(event, start, end - start - 1);
        return this;
    }

    Line field(byte[] label, byte[] row) {
        byte[] value = row == null ? NULL : row;
        append(label, 0, label.length);
        append(value, 0, value.length);
        return this;
    }

    Line close() {
        append(END, 0, END.length);
        return this;
    }

    /** Closes the object with no line break, and returns a copy that a producer may keep. */
    byte[] toValue() {
        append(END, 0, 1);
        return Arrays.copyOf(bytes, length);
    }

    private void append(byte[] source, int start, int count) {
        if (length + count > bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * (length + count));
        }
        System.arraycopy(source, start, bytes, length, count);
        length += count;
    }
}
