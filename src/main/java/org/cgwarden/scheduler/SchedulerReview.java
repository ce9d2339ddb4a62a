package org.cgwarden.scheduler;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.cgwarden.config.Settings;
import org.jspecify.annotations.Nullable;

/** Reads one scheduler's own settings for {@code check}. It changes nothing, and may block. */
public interface SchedulerReview {
    /**
     * {@code queues} is null if some could not be read. The {@code ifGated} warnings apply only with the login gate.
     */
    record Findings(List<String> warnings, @Nullable Set<String> queues, List<String> ifGated) {
        public Findings(List<String> warnings, @Nullable Set<String> queues) {
            this(warnings, queues, List.of());
        }
    }

    /** The scheduler's name, for people. */
    String name();

    /** Empty if the node does not have this scheduler. */
    Optional<Findings> review(Settings settings);

    /** One warning for each fault, which names all the queues with that fault. The caller may add to the list. */
    static List<String> byFault(
            String place,
            List<Map<String, String>> queues,
            String nameKey,
            Function<Map<String, String>, List<String>> faults) {
        Multimap<String, String> names = LinkedHashMultimap.create();
        queues.forEach(queue ->
                faults.apply(queue).forEach(fault -> names.put(fault, queue.getOrDefault(nameKey, ""))));
        List<String> found = new ArrayList<>();
        names.asMap().forEach((fault, where) -> found.add(place + ", in " + String.join(", ", where) + ": " + fault));
        return found;
    }
}
