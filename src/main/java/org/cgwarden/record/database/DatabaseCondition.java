package org.cgwarden.record.database;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Uid;
import org.cgwarden.record.Selection;
import org.jspecify.annotations.Nullable;

/** A WHERE clause and its values. It begins with what its caller may see, so that no query can leave that out. */
final class DatabaseCondition {
    private final List<String> terms = new ArrayList<>(List.of("true"));
    private final List<Object> values = new ArrayList<>();

    DatabaseCondition(@Nullable Uid onlyOwner) {
        given("uid = ?", onlyOwner == null ? null : onlyOwner.value());
    }

    @CanIgnoreReturnValue
    DatabaseCondition and(String term, List<?> itsValues) {
        terms.add(term);
        values.addAll(itsValues);
        return this;
    }

    /** The records of that job, of that array, or with that id of a scheduler's. */
    @CanIgnoreReturnValue
    DatabaseCondition named(JobId name) {
        return and(
                "(job = ? OR array_job = ? OR (scheduler_job = ? AND scheduler_job <> job))",
                Collections.nCopies(3, name.text()));
    }

    @CanIgnoreReturnValue
    DatabaseCondition chosenBy(Selection wanted) {
        given("user_name = ?", wanted.user());
        given("queue = ?", wanted.queue());
        given("name = ?", wanted.labels().name());
        given("account = ?", wanted.labels().account());
        given("qos = ?", wanted.labels().qos());
        given("node = ?", wanted.node());
        given("ended >= ?", wanted.since());
        given("ended < ?", wanted.until());
        if (wanted.job() != null) {
            named(wanted.job());
        }
        if (wanted.failed()) {
            terms.add("failed");
        }
        if (!wanted.reasons().isEmpty()) {
            given(
                    wanted.exceeded() ? "exceeded && ?" : "reason = ANY (?)",
                    wanted.reasons().stream().map(Reason::word).toArray(String[]::new));
        } else if (wanted.exceeded()) {
            terms.add("exceeded <> '{}'");
        }
        return this;
    }

    private void given(String term, @Nullable Object value) {
        if (value != null) {
            and(term, List.of(value instanceof String text ? DatabaseText.stored(text) : value));
        }
    }

    String sql() {
        return " WHERE " + String.join(" AND ", terms);
    }

    List<Object> values() {
        return values;
    }
}
