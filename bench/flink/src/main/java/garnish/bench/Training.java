package garnish.bench;

import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Runs every job on one record, so that the JVM can archive the classes they load and start them sooner.
 * Argument: SCRATCH_DIR.
 */
public final class Training {
    private Training() {
    }

    public static void main(String[] args) throws Exception {
        String scratch = args[0];
        String data = Files.writeString(Path.of(scratch, "data"), "{\"id\":1}\n").toString();
        MapJoin.main(new String[] {scratch, data, data, "id", "row"});
        KeyedJoin.main(new String[] {scratch, data, data, "id", "row", "events-first", scratch, "256m"});
        String cards = Files.writeString(Path.of(scratch, "cards"),
                "{\"card\":1,\"ts\":\"2026-01-01T00:00:00.000Z\",\"amount\":1.00}\n").toString();
        CardFeatures.main(new String[] {scratch, cards, cards, "card", "heap", scratch});
        Sessions.main(new String[] {scratch, cards, scratch, "256m", "card"});
        Sliding.main(new String[] {scratch, cards, scratch, "256m", "card"});
        String payments = Files.writeString(Path.of(scratch, "payments"),
                "{\"id\":1,\"card\":1,\"ts\":\"2026-01-01T00:00:00.000Z\",\"amount\":1.00}\n").toString();
        String rules = Files.writeString(Path.of(scratch, "rules"), "r00,1,sum,1000,1\n").toString();
        BroadcastRules.main(new String[] {scratch, payments, rules, "card", "heap", scratch});
        String clicks = Files.writeString(Path.of(scratch, "clicks"),
                "{\"id\":\"a\",\"ts\":\"2026-01-01T00:00:00.000Z\"}\n").toString();
        Dedupe.main(new String[] {scratch, clicks, scratch, "256m", "id"});
        String timed = Files.writeString(Path.of(scratch, "timed"),
                "{\"id\":1,\"ts\":\"2026-01-01T00:00:00Z\"}\n")
                .toString();
        HourlyCount.main(new String[] {scratch, timed, "id", scratch, "256m"});
    }
}
