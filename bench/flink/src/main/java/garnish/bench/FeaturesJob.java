package garnish.bench;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;

/** What a job is to do that gives a topic's transactions their features. */
record FeaturesJob(TopicJob topics, int partitions, String cardPath, String extra) implements Serializable {
    /** Reads the arguments of a {@link TopicJob} with no joins, and then PARTITIONS CARD_PATH EXTRA. */
    static FeaturesJob parse(String[] args) {
        int own = args.length - 3;
        return new FeaturesJob(TopicJob.parse(Arrays.copyOf(args, own)), Integer.parseInt(args[own]),
                args[own + 1], args[own + 2]);
    }

    Scanner scanner() {
        return new Scanner(List.of(cardPath, "ts", "amount"));
    }

    /** Fetches 8 MiB of all partitions together, so that few events wait for those of another. */
    Properties consumer() {
        Properties settings = topics.consumer();
        settings.put("max.partition.fetch.bytes", Integer.toString((8 << 20) / partitions));
        return settings;
    }
}
