package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * Left-joins events to tables in shared maps, in one operator chain with no shuffle.
 * Arguments: OUTPUT_DIR EVENTS, then TABLE KEY_PATH INTO for each join.
 */
public final class MapJoin {
    private MapJoin() {
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        Enrich enrich = new Enrich(events, Arrays.copyOfRange(args, 2, args.length));
        for (File table : enrich.files) {
            Table.load(table); // while the cluster starts
        }
        StreamExecutionEnvironment env = Cluster.stateless();
        env.fromSequence(0, events.count() - 1)
                .flatMap(enrich, Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static final class Enrich extends RichFlatMapFunction<Long, Line> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final File[] files;
        private final String[] paths;
        private final byte[][] labels;
        private transient Table[] tables;
        private transient Scanner scanner;
        private transient Line line;

        Enrich(Blocks events, String[] joins) {
            this.events = events;
            files = new File[joins.length / 3];
            paths = new String[files.length];
            labels = new byte[files.length][];
            for (int i = 0; i < files.length; i++) {
                files[i] = new File(joins[3 * i]);
                paths[i] = joins[3 * i + 1];
                labels[i] = Line.label(joins[3 * i + 2]);
            }
        }

        @Override
        public void open(OpenContext context) {
            tables = Arrays.stream(files).map(file -> Table.load(file).join()).toArray(Table[]::new);
            scanner = new Scanner(List.of(paths));
            line = new Line();
        }

        @Override
        public void flatMap(Long block, Collector<Line> out) throws IOException {
            scanner.scan(events, block, event -> {
                line.open(event.bytes, event.start, event.end);
                for (int i = 0; i < tables.length; i++) {
                    line.field(labels[i], tables[i].get(event, i));
                }
                out.collect(line.close());
            });
        }
    }
}
