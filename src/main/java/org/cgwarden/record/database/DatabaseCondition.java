package org.cgwarden.record.database;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.Reason;
import org.cgwarden.record.Attribute;
import org.cgwarden.record.Selection;
import org.cgwarden.record.Wildcards;
import org.jspecify.annotations.Nullable;

/** A WHERE clause and its values. The clause always begins with the owner check, so that no query can leave it out. */
final class DatabaseCondition {
    private final List<String> terms = new ArrayList<>(List.of("true"));
    private final List<Object> values = new ArrayList<>();

    DatabaseCondition(@Nullable Uid onlyOwner, Selection wanted) {
        and("uid = ?", onlyOwner == null ? null : onlyOwner.value());
        wanted.attributes().forEach((attribute, value) -> {
            if (attribute == Attribute.NAME && Wildcards.areIn(value)) {
                and(attribute.column() + " LIKE ?", Wildcards.forLike(DatabaseText.stored(value)));
            } else {
                and(attribute.column() + " = ?", DatabaseText.stored(value));
            }
        });
        and("ended >= ?", wanted.since());
        and("ended < ?", wanted.until());
        and("job = ANY (?)", wanted.ids().isEmpty() ? null : wanted.ids().toArray(String[]::new));
        if (wanted.job() != null) {
            terms.add("(job = ? OR array_job = ? OR (scheduler_job = ? AND scheduler_job <> job))");
            values.addAll(Collections.nCopies(3, wanted.job().text()));
        }
        if (wanted.failed()) {
            terms.add("failed");
        }
        if (!wanted.reasons().isEmpty()) {
            and(
                    wanted.exceeded() ? "exceeded && ?" : "reason = ANY (?)",
                    wanted.reasons().stream().map(Reason::word).toArray(String[]::new));
        } else if (wanted.exceeded()) {
            terms.add("exceeded <> '{}'");
        }
    }

    /** Adds a term with one parameter, unless its value is null. */
    void and(String term, @Nullable Object value) {
        if (value != null) {
            terms.add(term);
            values.add(value);
        }
    }

    String sql() {
        return " WHERE " + String.join(" AND ", terms);
    }

    List<Object> values() {
        return values;
    }
}
