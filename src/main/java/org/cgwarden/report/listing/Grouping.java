package org.cgwarden.report.listing;

import org.cgwarden.model.Keyword;

/** What {@code history --summary} can add up by. */
public enum Grouping implements Keyword {
    USER,
    ACCOUNT,
    QUEUE,
    NAME
}
