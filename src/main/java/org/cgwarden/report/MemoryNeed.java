package org.cgwarden.report;

import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.Usage;
import org.jspecify.annotations.Nullable;

/** The lowest memory limit under which one run would have gone as well as it did. It includes no margin. */
public final class MemoryNeed {
    private MemoryNeed() {}

    /** Null if the figures do not tell, or the job held huge pages. The caller must check that the run was complete. */
    public static @Nullable Size of(JobRecord job) {
        Usage.Memory memory = job.usage().memory();
        // A record of 0.2.0 has only the peak to bound a spike between two samples.
        Size held = memory.needed() == null ? memory.peak() : memory.needed();
        Insight insight = job.usage().insight();
        Footprint footprint = insight.footprint();
        boolean splits = insight.programs().oneThat(KnownProgram.Sizing.SPLITS).isPresent();
        // Dask splits the limit among the job's CPUs, and their number is unknown if the job is not bound.
        if (held == null || footprint == null || footprint.hugePages().bytes() > 0 || (splits && job.cpus() == null)) {
            return null;
        }
        Size used = held.plus(Objects.requireNonNullElse(insight.swapPeak(), Size.ZERO));
        Size heap = insight.programs().javaHeap();
        return Collections.max(List.of(
                used.plus(footprint.files()),
                used.times(footprint.sizesOwnHeap() ? StoredNeeds.HEAP_FACTOR : 1),
                // One of Dask's workers may have held all the memory, and each worker gets only one CPU's share.
                used.times(splits ? job.cpusHeld() : 1),
                // Java may fill its whole -Xmx heap, whatever the limit is, and needs a quarter more beside the heap.
                heap == null ? Size.ZERO : Advice.withMargin(heap).plus(footprint.files())));
    }
}
