package garnish.bench;

import garnish.bench.Topics.Message;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Left-joins a topic to tables in shared maps with Flink, exactly once, in one operator chain with no
 * shuffle, until it is stopped. Arguments: see {@link TopicJob}.
 */
public final class TopicJoin {
    private TopicJoin() {
    }

    public static void main(String[] args) throws Exception {
        TopicJob job = TopicJob.parse(args);
        // The tables load while the cluster starts.
        CompletableFuture.allOf(
                job.joins().stream().map(join -> Table.load(job, join)).toArray(CompletableFuture<?>[]::new))
                .thenRun(TopicJob::announceTables);
        StreamExecutionEnvironment env = Cluster.transactional(job.state(), job.commitMillis());
        env.fromSource(Topics.source(job, job.consumer()), WatermarkStrategy.noWatermarks(), job.input())
                .map(new Enrich(job), Topics.TYPE)
                .sinkTo(Topics.sink(job));
        env.execute();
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
            return new Message(event.partition(), event.key(), line.toValue());
        }
    }
}
