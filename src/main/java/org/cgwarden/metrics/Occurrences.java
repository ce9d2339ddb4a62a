package org.cgwarden.metrics;

import java.util.HashMap;
import java.util.Map;
import org.cgwarden.model.Span;

/** How often something has happened since the agent started, by kind. {@code last} is on the monotonic clock. */
public record Occurrences<K>(Map<K, Long> counts, Span last) {
    public static <K> Occurrences<K> none() {
        return new Occurrences<>(Map.of(), Span.ZERO);
    }

    public Occurrences<K> plus(K kind, Span now) {
        Map<K, Long> more = new HashMap<>(counts);
        more.merge(kind, 1L, Long::sum);
        return new Occurrences<>(Map.copyOf(more), now);
    }

    public long of(K kind) {
        return counts.getOrDefault(kind, 0L);
    }

    public long total() {
        return counts.values().stream().mapToLong(Long::longValue).sum();
    }
}
