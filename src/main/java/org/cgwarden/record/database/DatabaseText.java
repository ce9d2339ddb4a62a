package org.cgwarden.record.database;

import java.io.IOException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.json.RecordJson;

/**
 * PostgreSQL's text cannot hold NUL, and a NUL in a JSON value would fail every query that looks into that column. So
 * NUL is stored as the symbol U+2400 and a zero, and the symbol itself is doubled.
 */
final class DatabaseText {
    private static final String SYMBOL = "\u2400";
    private static final String NUL_IN_JSON = "\\" + "u0000";
    private static final Pattern ESCAPES_IN_JSON = Pattern.compile("\\\\(?:u0000|\\\\)");
    private static final Pattern STORED = Pattern.compile(SYMBOL + "[0" + SYMBOL + "]");

    private DatabaseText() {}

    static String stored(String text) {
        return text.replace(SYMBOL, SYMBOL + SYMBOL).replace("\0", SYMBOL + "0");
    }

    static String text(String stored) {
        return restored(stored, "\0");
    }

    static String stored(JobRecord record) {
        String json = stored(RecordJson.toJson(record));
        return json.contains(NUL_IN_JSON)
                ? ESCAPES_IN_JSON
                        .matcher(json)
                        .replaceAll(escape -> escape.group().equals(NUL_IN_JSON) ? SYMBOL + "0" : "$0")
                : json;
    }

    /** Empty if this release cannot read the record. */
    static Optional<JobRecord> record(String stored) {
        try {
            return Optional.of(RecordJson.fromAnyRelease(restored(stored, NUL_IN_JSON)));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static String restored(String stored, String nul) {
        return stored.contains(SYMBOL)
                ? STORED.matcher(stored)
                        .replaceAll(pair -> pair.group().endsWith("0") ? Matcher.quoteReplacement(nul) : SYMBOL)
                : stored;
    }
}
