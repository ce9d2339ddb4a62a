package org.cgwarden.report;

import org.cgwarden.model.JobFacts;
import org.cgwarden.model.Keyword;
import org.jspecify.annotations.Nullable;

/** What {@code history --summary} can add up by. */
public enum Grouping implements Keyword {
    USER,
    ACCOUNT,
    QUEUE,
    NAME;

    @Nullable
    String of(JobFacts job) {
        return switch (this) {
            case USER -> job.user();
            case ACCOUNT -> job.labels().account();
            case QUEUE -> job.queue();
            case NAME -> job.labels().name();
        };
    }
}
