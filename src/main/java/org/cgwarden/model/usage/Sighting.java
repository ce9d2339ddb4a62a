package org.cgwarden.model.usage;

import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;

/**
 * A process as it was at one time on the monotonic clock.
 *
 * @param task the kernel's short name for the process
 * @param namesakes all the job's processes that had that short name at the time, itself included
 */
public record Sighting(ProcessUse process, String task, Span at, Namesakes namesakes) {
    /** {@code memory} counts a shared page for each process that has it. */
    public record Namesakes(int count, Size memory) {
        public Namesakes plus(Namesakes other) {
            return new Namesakes(count + other.count, memory.plus(other.memory));
        }
    }

    public Sighting(ProcessUse process, String task, Span at) {
        this(process, task, at, new Namesakes(1, Objects.requireNonNullElse(process.memory(), Size.ZERO)));
    }

    public Sighting named(String name) {
        return new Sighting(new ProcessUse(process.pid(), name, process.memory(), process.cpu()), task, at, namesakes);
    }

    public Sighting among(Namesakes all) {
        return new Sighting(process, task, at, all);
    }
}
