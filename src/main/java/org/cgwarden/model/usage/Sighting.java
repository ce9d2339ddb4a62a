package org.cgwarden.model.usage;

import org.cgwarden.model.Span;

/** A process as it was at one time on the monotonic clock. {@code task} is the kernel's short name for it. */
public record Sighting(ProcessUse process, String task, Span at) {}
