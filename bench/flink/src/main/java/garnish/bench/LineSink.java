package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * Writes one buffered file per subtask; the stock file sink makes two system calls a record. It is exactly
 * once in the way Garnish is: a checkpoint syncs the file and saves its length, and a restore cuts it back.
 */
final class LineSink implements Sink<Line>, SupportsWriterState<Line, Long> {
    private static final long serialVersionUID = 1;

    private final File directory;

    LineSink(File directory) {
        this.directory = directory;
    }

    @Override
    public SinkWriter<Line> createWriter(WriterInitContext context) throws IOException {
        return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<Line, Long> restoreWriter(WriterInitContext context, Collection<Long> lengths)
            throws IOException {
        File file = new File(directory, context.getTaskInfo().getIndexOfThisSubtask() + ".jsonl");
        return new Writer(file, lengths.stream().findFirst().orElse(0L));
    }

    @Override
    public SimpleVersionedSerializer<Long> getWriterStateSerializer() {
        return new LengthSerializer();
    }

    private static final class Writer implements StatefulSinkWriter<Line, Long> {
        private final ByteBuffer buffer = ByteBuffer.allocateDirect(256 << 10);
        private final FileChannel channel;

        Writer(File file, long length) throws IOException {
            channel = FileChannel.open(file.toPath(), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            channel.truncate(length).position(length);
        }

        @Override
        public void write(Line line, Context context) throws IOException {
            if (buffer.remaining() < line.length) {
                flush(false);
            }
            buffer.put(line.bytes, 0, line.length);
        }

        @Override
        public void flush(boolean endOfInput) throws IOException {
            buffer.flip();
            while (buffer.hasRemaining()) {
                channel.write(buffer);
            }
            buffer.clear();
        }

        @Override
        public List<Long> snapshotState(long checkpoint) throws IOException {
            channel.force(false);
            return List.of(channel.position());
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }

    private static final class LengthSerializer implements SimpleVersionedSerializer<Long> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(Long length) {
            return ByteBuffer.allocate(Long.BYTES).putLong(length).array();
        }

        @Override
        public Long deserialize(int version, byte[] bytes) throws IOException {
            if (version != getVersion()) {
                throw new IOException("the sink's state has unknown version " + version);
            }
            return ByteBuffer.wrap(bytes).getLong();
        }
    }
}
