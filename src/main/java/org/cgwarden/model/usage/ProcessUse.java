package org.cgwarden.model.usage;

import java.util.Comparator;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.jspecify.annotations.Nullable;

/**
 * What one process held, or several of one name together.
 *
 * @param pid for several processes, the id of the largest
 * @param name its program, and an interpreter's script
 * @param cpu including the CPU time of the children for which the process has waited
 */
public record ProcessUse(
        @Nullable Pid pid,
        String name,
        @Nullable Size memory,
        @Nullable Span cpu,
        int count) {
    public static final int MOST = 5;
    public static final Comparator<ProcessUse> BY_MEMORY =
            Comparator.comparing(ProcessUse::memory, Comparator.nullsLast(Comparator.<Size>reverseOrder()));
    public static final Comparator<ProcessUse> BY_CPU =
            Comparator.comparing(ProcessUse::cpu, Comparator.nullsLast(Comparator.<Span>reverseOrder()));

    public ProcessUse(@Nullable Pid pid, String name, @Nullable Size memory, @Nullable Span cpu) {
        this(pid, name, memory, cpu, 1);
    }
}
