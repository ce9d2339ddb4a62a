package org.cgwarden.report;

import org.cgwarden.model.Keyword;
import org.cgwarden.model.Labels;
import org.jspecify.annotations.Nullable;

/** What {@code history --summary} can add up by. */
public enum Grouping implements Keyword {
    USER,
    ACCOUNT,
    QUEUE,
    NAME;

    public @Nullable String of(String user, @Nullable String queue, Labels labels) {
        return switch (this) {
            case USER -> user;
            case ACCOUNT -> labels.account();
            case QUEUE -> queue;
            case NAME -> labels.name();
        };
    }
}
