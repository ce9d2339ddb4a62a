package org.cgwarden.cli.query;

import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Span;
import org.cgwarden.record.Bookmark;
import org.jspecify.annotations.Nullable;

/** How old the figures are of jobs that run on other nodes. */
final class AsOf {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

    private final Map<JobKey, Instant> times = new HashMap<>();

    void note(JobRecord job, Bookmark bookmark) {
        Instant asOf = bookmark.asOf();
        if (asOf != null) {
            times.put(job.facts().key(), asOf);
        }
    }

    /** The oldest among a job's nodes, or null if all are fresh or final. */
    @Nullable
    Instant of(List<JobRecord> nodes) {
        return nodes.stream()
                .flatMap(node -> Stream.ofNullable(times.get(node.facts().key())))
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    /** What follows a report. */
    static String line(@Nullable Instant asOf) {
        if (asOf == null) {
            return "";
        }
        Span age =
                Span.seconds(Math.max(0, Duration.between(asOf, Instant.now()).toSeconds()));
        return "\n\nThe figures are as of " + TIME.format(asOf.atZone(ZoneId.systemDefault())) + ", " + age + " ago.";
    }
}
