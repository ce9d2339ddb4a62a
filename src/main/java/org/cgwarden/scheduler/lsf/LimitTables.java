package org.cgwarden.scheduler.lsf;

import com.google.common.base.Splitter;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The tables of {@code bjobs -UF}: a line of names, such as MEMLIMIT, above a line of values. */
final class LimitTables {
    private static final Pattern NAMES = Pattern.compile("(?: ++[A-Z]+LIMIT)++ *+");
    private static final Pattern VALUE = Pattern.compile("[^ ]++(?: (?:min(?: of [^ ]++)?|[KMGTPE]B?)(?![^ ]))?");

    private LimitTables() {}

    /** Each name's values. The output also holds the owner's text, so a name may come more than once. */
    static ListMultimap<String, String> in(String output) {
        ListMultimap<String, String> found = ArrayListMultimap.create();
        List<String> lines = output.lines().toList();
        for (int row = 0; row + 1 < lines.size(); row++) {
            if (NAMES.matcher(lines.get(row)).matches()) {
                List<String> names = Splitter.on(' ').omitEmptyStrings().splitToList(lines.get(row));
                String beneath = lines.get(row + 1).strip();
                List<String> values =
                        VALUE.matcher(beneath).results().map(MatchResult::group).toList();
                for (int column = 0; column < names.size(); column++) {
                    // Where the columns do not pair up, each name gets a text that is no value.
                    found.put(names.get(column), values.size() == names.size() ? values.get(column) : "? " + beneath);
                }
            }
        }
        return found;
    }
}
