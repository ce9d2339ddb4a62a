package org.cgwarden.allocation;

import org.cgwarden.model.Keyword;

/** What one slot is: a hardware thread, or a core with all its threads. */
public enum SlotKind implements Keyword {
    THREAD,
    CORE
}
