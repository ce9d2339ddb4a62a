package org.cgwarden.report.listing;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.report.Needs;
import org.cgwarden.report.layout.Csv;
import org.jspecify.annotations.Nullable;

/** A summary for scripts. It has no total, because scripts add the rows up. */
public record SummaryData(WasteSummary summary) {
    public void printCsv(PrintWriter out) {
        List<@Nullable String> none = Collections.nCopies(summary.by().size(), null);
        Csv csv = new Csv(out, List.copyOf(fields(none, Sums.NONE, false).keySet()));
        summary.groups()
                .forEach(group -> csv.row(
                        fields(group.names(), group.sums(), false).values().toArray()));
        csv.finish();
    }

    public void write(JsonGenerator json) throws IOException {
        json.writeStartArray();
        for (WasteSummary.Group group : summary.groups()) {
            json.writeStartObject();
            for (Map.Entry<String, @Nullable Object> field :
                    fields(group.names(), group.sums(), true).entrySet()) {
                json.writeObjectField(field.getKey(), field.getValue());
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    /** Scripts count on the places of the columns that release 0.2.0 had, so newer ones come last. */
    private Map<String, @Nullable Object> fields(List<@Nullable String> names, Sums sums, boolean withUnknown) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        for (int key = 0; key < names.size(); key++) {
            fields.put(summary.by().get(key).word(), names.get(key));
        }
        Sums.Column.RELEASED.forEach(column -> fields.put(column.key(), sums.value(column)));
        if (summary.by().contains(Grouping.NAME)) {
            Needs next = sums.runs().next();
            fields.put(
                    "enough_memory_bytes",
                    next.memory() == null ? null : next.memory().bytes());
            fields.put("enough_slots", next.slots());
            fields.put(
                    "enough_wall_seconds",
                    next.time() == null ? null : (long) next.time().toSeconds());
        }
        Sums.Column.ALL.stream()
                .filter(column -> column != Sums.Column.SLURM_JOBS)
                .filter(column -> withUnknown || column.kind != Sums.Kind.UNKNOWN)
                .forEach(column -> fields.put(column.key(), sums.value(column)));
        return fields;
    }
}
