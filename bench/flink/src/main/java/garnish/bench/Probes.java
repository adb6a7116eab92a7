package garnish.bench;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.functions.PatternProcessFunction;
import org.apache.flink.cep.nfa.aftermatch.AfterMatchSkipStrategy;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.IterativeCondition;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * Finds with Flink CEP a small payment, a middling one, and then a large one at another merchant than the
 * first, all within six hours. Arguments: OUTPUT_DIR EVENTS CARD_PATH BACKEND STATE_DIR.
 *
 * <p>Events that no item can take are dropped before the shuffle. One reader takes the file in order, so
 * watermarks keep few events waiting.
 */
public final class Probes {
    private static final long SMALL = 100_00;
    private static final long MIDDLING = 400_00;
    private static final long MIDDLING_END = 600_00;
    private static final long LARGE = 900_00;

    private Probes() {
    }

    /** What the pattern reads of a transaction, and its text. */
    public static final class Payment {
        public long card;
        public long time;
        public long cents;
        public long merchant;
        public byte[] bytes;
    }

    public static void main(String[] args) throws Exception {
        Blocks events = new Blocks(new File(args[1]));
        StreamExecutionEnvironment env = Cluster.keyed(new File(args[4]), args[3]);
        DataStream<Payment> payments = env.fromSequence(0, events.count() - 1)
                .setParallelism(1)
                .flatMap(new Read(events, args[2]), Types.POJO(Payment.class)).setParallelism(1)
                .assignTimestampsAndWatermarks(WatermarkStrategy
                        .<Payment>forBoundedOutOfOrderness(Duration.ofSeconds(2))
                        .withTimestampAssigner((payment, previous) -> payment.time)).setParallelism(1)
                .keyBy(payment -> payment.card, Types.LONG);
        CEP.pattern(payments, pattern()).inEventTime()
                .process(new Write(args[2]), Line.TYPE)
                .sinkTo(new LineSink(new File(args[0])));
        env.execute();
    }

    private static Pattern<Payment, ?> pattern() {
        return Pattern.<Payment>begin("small", AfterMatchSkipStrategy.skipPastLastEvent())
                .where(SimpleCondition.of(payment -> payment.cents < SMALL))
                .followedBy("middling")
                .where(SimpleCondition.of(payment -> isMiddling(payment.cents)))
                .followedBy("large")
                .where(new LargeElsewhere())
                .within(Duration.ofHours(6));
    }

    private static boolean isMiddling(long cents) {
        return cents >= MIDDLING && cents < MIDDLING_END;
    }

    private static final class LargeElsewhere extends IterativeCondition<Payment> {
        private static final long serialVersionUID = 1;

        @Override
        public boolean filter(Payment payment, Context<Payment> context) throws Exception {
            return payment.cents > LARGE
                    && payment.merchant != context.getEventsForPattern("small").iterator().next().merchant;
        }
    }

    private static final class Read extends RichFlatMapFunction<Long, Payment> {
        private static final long serialVersionUID = 1;

        private final Blocks events;
        private final String cardPath;
        private transient Scanner scanner;

        Read(Blocks events, String cardPath) {
            this.events = events;
            this.cardPath = cardPath;
        }

        @Override
        public void open(OpenContext context) {
            scanner = new Scanner(List.of(cardPath, "ts", "amount", "merchant_id"));
        }

        @Override
        public void flatMap(Long block, Collector<Payment> out) throws IOException {
            scanner.scan(events, block, record -> {
                long cents = Values.cents(record.texts[2]);
                if (cents < SMALL || isMiddling(cents) || cents > LARGE) {
                    Payment payment = new Payment();
                    payment.card = record.numbers[0];
                    payment.time = Values.millis(record.texts[1]);
                    payment.cents = cents;
                    payment.merchant = record.numbers[3];
                    payment.bytes = record.copy();
                    out.collect(payment);
                }
            });
        }
    }

    private static final class Write extends PatternProcessFunction<Payment, Line> {
        private static final long serialVersionUID = 1;
        private static final String[] NAMES = {"small", "middling", "large"};
        private static final byte[][] LABELS = Arrays.stream(NAMES).map(Line::label).toArray(byte[][]::new);

        private final String beforeCard;
        private final String afterCard;
        private transient Line line;

        Write(String cardPath) {
            beforeCard = "{\"" + cardPath.replace(".", "\":{\"") + "\":";
            afterCard = "}".repeat(cardPath.split("\\.").length);
        }

        @Override
        public void open(OpenContext context) {
            line = new Line();
        }

        @Override
        public void processMatch(Map<String, List<Payment>> match, Context context, Collector<Line> out) {
            long card = match.get(NAMES[0]).get(0).card;
            byte[] key = (beforeCard + card + afterCard).getBytes(StandardCharsets.UTF_8);
            line.open(key, 0, key.length);
            for (int i = 0; i < NAMES.length; i++) {
                line.field(LABELS[i], match.get(NAMES[i]).get(0).bytes);
            }
            out.collect(line.close());
        }
    }
}
