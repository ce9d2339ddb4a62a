package org.cgwarden.policy;

import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Summary;
import org.jspecify.annotations.Nullable;

/** What the top of the configuration sets for every job, or a rule for its own. */
public record Terms(
        @Nullable Placed<Mode> mode,
        @Nullable Placed<OnOom> onOom,
        @Nullable Placed<Summary> summary,
        @Nullable Placed<Integer> reruns,
        Stated defaults,
        Stated maximum) {}
