package garnish.bench;

import java.util.Locale;

/**
 * Fires where an aggregate of a key's amounts is over a limit. The key is a bit for each of its fields, and
 * the rule's number is the bit of its verdict.
 */
record KeyedRule(int number, int key, Function function, long window, long limit) {
    static final int CARD = 1;
    static final int MERCHANT = 2;
    static final int CURRENCY = 4;
    static final int KEYS = 8;

    /** The aggregate of the amounts. */
    enum Function { COUNT, SUM, MEAN, MAX }

    /** Reads r07,KEY,FUNCTION,MILLISECONDS,LIMIT. */
    static KeyedRule parse(String line) {
        String[] cells = line.split(",");
        return new KeyedRule(Integer.parseInt(cells[0].substring(1)), Integer.parseInt(cells[1]),
                Function.valueOf(cells[2].toUpperCase(Locale.ROOT)), Long.parseLong(cells[3]),
                Long.parseLong(cells[4]));
    }

    boolean fires(long count, long cents, long greatestCents) {
        return switch (function) {
            case COUNT -> count > limit;
            case SUM -> cents > 100 * limit;
            case MEAN -> cents > 100 * limit * count;
            case MAX -> greatestCents > 100 * limit;
        };
    }
}
