package garnish.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The rules in force, filed by key, so that an event need not read the broadcast state. */
final class RuleBook {
    /** These are by key: its windows, shortest first; its rules; and the place of each rule's window. */
    final long[][] windows = new long[KeyedRule.KEYS][];
    final KeyedRule[][] rules = new KeyedRule[KeyedRule.KEYS][];
    final int[][] windowOf = new int[KeyedRule.KEYS][];
    /** The keys that have rules. */
    final int[] keys;

    /** Takes the rules that the job starts with, which no event can overtake, and the changes since. */
    RuleBook(List<String> first, Iterable<Map.Entry<Integer, String>> changes) {
        Map<Integer, KeyedRule> all = new TreeMap<>();
        first.stream().map(KeyedRule::parse).forEach(rule -> all.put(rule.number(), rule));
        changes.forEach(change -> all.put(change.getKey(), KeyedRule.parse(change.getValue())));
        keys = all.values().stream().mapToInt(KeyedRule::key).distinct().toArray();
        for (int key : keys) {
            rules[key] = all.values().stream().filter(rule -> rule.key() == key).toArray(KeyedRule[]::new);
            windows[key] = Arrays.stream(rules[key])
                    .mapToLong(KeyedRule::window).distinct().sorted().toArray();
            windowOf[key] = Arrays.stream(rules[key])
                    .mapToInt(rule -> Arrays.binarySearch(windows[key], rule.window())).toArray();
        }
    }
}
