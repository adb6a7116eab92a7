package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * A JSON Lines file as numbered blocks, each owning the lines that start in it. A job's source is the
 * sequence of block numbers, which Flink splits and checkpoints with no handover between threads.
 */
record Blocks(File file) implements Serializable {
    private static final int SIZE = 256 << 10;
    private static final int MAX_LINE = 4 << 10;

    static byte[] newBuffer() {
        return new byte[1 + SIZE + MAX_LINE];
    }

    long count() {
        return (file.length() + SIZE - 1) / SIZE;
    }

    /** Returns the block's lines, between the position and the limit of a view of the buffer. */
    ByteBuffer read(long block, byte[] buffer) throws IOException {
        // The byte before the block tells whether a line starts at its first byte.
        int lead = block == 0 ? 0 : 1;
        ByteBuffer view = ByteBuffer.wrap(buffer);
        try (FileChannel channel = FileChannel.open(file.toPath())) {
            channel.position(block * SIZE - lead);
            int read;
            do {
                read = channel.read(view);
            } while (read > 0);
        }
        int length = view.position();
        int start = block == 0 ? 0 : afterNewline(buffer, 0, length);
        int end = lead + SIZE > length ? length : afterNewline(buffer, lead + SIZE - 1, length);
        return view.limit(end).position(start);
    }

    private int afterNewline(byte[] buffer, int from, int length) throws IOException {
        for (int i = from; i < length; i++) {
            if (buffer[i] == '\n') {
                return i + 1;
            }
        }
        throw new IOException(file + ": a line has no end within " + MAX_LINE + " bytes");
    }
}
