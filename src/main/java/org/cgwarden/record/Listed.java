package org.cgwarden.record;

import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.JobRecord;
import org.cgwarden.report.WasteSummary;
import org.jspecify.annotations.Nullable;

/** A record that a search has met: decoded already, or known from the index, with its sums, and decoded if need be. */
public record Listed(
        Digest digest, Bookmark bookmark, @Nullable JobRecord decoded, WasteSummary.@Nullable Sums sums) {

    public Listed(JobRecord record, Bookmark bookmark) {
        this(Digest.of(record), bookmark, record, null);
    }

    public Optional<JobRecord> record() {
        return decoded == null ? bookmark.read() : Optional.of(decoded);
    }

    public void addTo(WasteSummary summary) {
        if (sums == null) {
            summary.add(Objects.requireNonNull(decoded));
        } else {
            summary.add(summary.by().of(digest.user(), digest.queue(), digest.labels()), digest.uid(), sums);
        }
    }
}
