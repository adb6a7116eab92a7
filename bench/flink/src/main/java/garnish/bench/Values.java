package garnish.bench;

import java.time.LocalDate;

/** Reads and writes the times and amounts of the generated data. */
final class Values {
    private Values() {
    }

    /** Reads 2026-01-01T00:00:00.000Z, several times faster than Instant.parse. */
    static long millis(String time) {
        long day = LocalDate.of(digits(time, 0, 4), digits(time, 5, 7), digits(time, 8, 10)).toEpochDay();
        long minute = (day * 24 + digits(time, 11, 13)) * 60 + digits(time, 14, 16);
        return (minute * 60 + digits(time, 17, 19)) * 1000 + digits(time, 20, 23);
    }

    static long cents(String amount) {
        int point = amount.length() - 3;
        return digits(amount, 0, point) * 100L + digits(amount, point + 1, point + 3);
    }

    /** Writes a time with no zeros at the end of its fraction. */
    static void appendTime(StringBuilder text, long millis) {
        LocalDate date = LocalDate.ofEpochDay(millis / 86_400_000);
        text.append(date.getYear());
        appendPair(text.append('-'), date.getMonthValue());
        appendPair(text.append('-'), date.getDayOfMonth());
        appendPair(text.append('T'), millis / 3_600_000 % 24);
        appendPair(text.append(':'), millis / 60_000 % 60);
        appendPair(text.append(':'), millis / 1000 % 60);
        if (millis % 1000 != 0) {
            text.append('.');
        }
        for (long rest = millis % 1000; rest != 0; rest = rest % 100 * 10) {
            text.append(rest / 100);
        }
        text.append('Z');
    }

    static void appendAmount(StringBuilder text, long cents) {
        appendPair(text.append(cents / 100).append('.'), cents % 100);
    }

    private static void appendPair(StringBuilder text, long number) {
        text.append((char) ('0' + number / 10)).append((char) ('0' + number % 10));
    }

    private static int digits(String text, int from, int to) {
        int number = 0;
        for (int i = from; i < to; i++) {
            number = number * 10 + text.charAt(i) - '0';
        }
        return number;
    }
}
