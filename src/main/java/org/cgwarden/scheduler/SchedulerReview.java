package org.cgwarden.scheduler;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.config.Settings;
import org.jspecify.annotations.Nullable;

/** Reads one scheduler's own settings for {@code check}. It changes nothing, and may block. */
public interface SchedulerReview {
    /** {@code queues} is null if they could not all be read. */
    record Findings(List<String> warnings, @Nullable Set<String> queues) {}

    /** The scheduler's name, for people. */
    String name();

    /** Empty if the node does not have this scheduler. */
    Optional<Findings> review(Settings settings);
}
