package org.cgwarden.supervisor;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.allocation.Allocator;
import org.cgwarden.allocation.Holding;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.job.JobKey;
import org.jspecify.annotations.Nullable;

/** Who holds which CPU. It keeps a tally, so that a start on a crowded node need not visit each job. */
@Singleton
public final class CpuLedger {
    private final Kernel kernel;
    private final JobTable table;
    private final Multiset<CpuSet> held = HashMultiset.create();

    @Inject
    public CpuLedger(Kernel kernel, JobTable table) {
        this.kernel = kernel;
        this.table = table;
    }

    /** CPUs for a new job, or null where jobs are not bound. */
    @Nullable
    CpuSet place(int slots, @Nullable CpuSet chosen, Settings.Cores.Source source, CpuSet preferred) {
        Allocator allocator = kernel.machine().allocator();
        if (chosen != null) {
            return allocator.accept(chosen, held);
        }
        // A job that is not bound may have any number of slots: a scheduler can be told of more CPUs than the node has.
        return source == Settings.Cores.Source.NONE ? null : allocator.place(slots, held, preferred);
    }

    /** Updates the tally for a job that was added, changed or removed. Returns whether the job's CPUs have changed. */
    boolean note(@Nullable Job before, @Nullable Job after) {
        CpuSet old = heldBy(before);
        CpuSet next = heldBy(after);
        if (old != null) {
            held.remove(old);
        }
        if (next != null) {
            held.add(next);
        }
        return !Objects.equals(old, next);
    }

    private static @Nullable CpuSet heldBy(@Nullable Job job) {
        return job != null && job.isLive() && !job.suspension().isOn() ? job.cpus() : null;
    }

    boolean hasRoomFor(int slots) {
        return kernel.machine().allocator().hasRoomFor(slots, held);
    }

    boolean hasRoom() {
        return kernel.machine().allocator().hasRoom(held);
    }

    /** The new CPUs of each job that should move. */
    Map<JobKey, CpuSet> moves() {
        List<Holding> holdings = new ArrayList<>();
        table.jobs().forEach(job -> {
            CpuSet cpus = heldBy(job);
            if (cpus != null) {
                holdings.add(new Holding(
                        job.facts().key(),
                        job.facts().slots(),
                        cpus,
                        job.is(Job.Mark.CPUS_CHOSEN) || !job.isRunning()));
            }
        });
        return kernel.machine().allocator().rebalance(holdings);
    }

    /** The usable CPUs that no job holds. */
    public CpuSet free() {
        return held.elementSet().stream().reduce(kernel.machine().allocator().usable(), CpuSet::minus);
    }
}
