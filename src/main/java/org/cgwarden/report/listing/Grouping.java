package org.cgwarden.report.listing;

import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneId;
import org.cgwarden.model.Keyword;

/** What {@code history --summary} can add up by. */
public enum Grouping implements Keyword {
    USER,
    ACCOUNT,
    QUEUE,
    QOS,
    NAME,
    NODE,
    MONTH,
    DAY;

    /** Whether this key groups jobs by when they ended. */
    public boolean isPeriod() {
        return this == MONTH || this == DAY;
    }

    /** The month or the day of that moment in this node's time zone, such as 2026-03 or 2026-03-01. */
    public String periodOf(Instant moment) {
        LocalDate day = LocalDate.ofInstant(moment, ZoneId.systemDefault());
        return (this == MONTH ? YearMonth.from(day) : day).toString();
    }
}
