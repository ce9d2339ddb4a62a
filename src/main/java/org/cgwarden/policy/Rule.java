package org.cgwarden.policy;

import java.time.LocalDate;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/**
 * Terms for some jobs.
 *
 * @param until the last day on which the rule matches
 * @param continues whether later rules supply what this rule does not state; null if the admin has not said
 */
public record Rule(
        String name,
        ConfigLocation place,
        Match match,
        @Nullable LocalDate until,
        @Nullable Boolean continues,
        Terms terms) {
    public String title() {
        return "rule " + Text.quote(name);
    }

    boolean isLast() {
        return continues == null || !continues;
    }

    boolean hasExpiredBy(LocalDate day) {
        return until != null && day.isAfter(until);
    }
}
