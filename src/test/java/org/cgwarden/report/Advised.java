package org.cgwarden.report;

import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.jspecify.annotations.Nullable;

/** What a record's advice rests on, for tests in other packages. Null is no advice. */
public record Advised(@Nullable Size memory, @Nullable Span time) {
    public static Advised of(JobRecord record) {
        Needs needs = Needs.of(record);
        return new Advised(needs.memory(), needs.time());
    }
}
