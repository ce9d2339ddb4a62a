package org.cgwarden.report;

import com.google.common.collect.Comparators;
import java.util.Objects;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Asked;
import org.jspecify.annotations.Nullable;

/** How a job asked its scheduler for CPUs and memory. Where the record does not say, the job's limits are the guide. */
record RequestForm(JobRecord job) {
    Asked.Cpus cpus() {
        Asked asked = job.facts().asked();
        return asked == null ? Asked.Cpus.of(job.facts().slots(), false) : asked.cpus();
    }

    Asked.Most most() {
        Asked asked = job.facts().asked();
        return asked == null ? Asked.Most.UNKNOWN : asked.most();
    }

    Asked.@Nullable Memory memory() {
        Asked asked = job.facts().asked();
        return asked == null ? null : asked.memory();
    }

    Asked.@Nullable Memory addressSpace() {
        Asked asked = job.facts().asked();
        return asked == null ? null : asked.addressSpace();
    }

    Size limit() {
        return job.limits().memory().value();
    }

    /**
     * Whether the memory option is for each node, CPU or GPU. A Grid Engine job without one gets h_rss for each slot.
     */
    Asked.Per per() {
        Asked.Memory memory = memory();
        if (memory != null) {
            return memory.per();
        }
        boolean bySlot = job.limits().memory().perSlot() != null
                || (job.facts().asked() != null && Dialect.of(job) == Dialect.GRIDENGINE);
        return bySlot ? Asked.Per.CPU : Asked.Per.NODE;
    }

    /** Turns the job's slots into CPUs as its scheduler counts them, which may be whole cores. */
    long cpusIn(long slots) {
        long had = Math.max(1, job.facts().slots());
        return Math.max(1, (slots * Math.min(had, cpus().granted()) + had - 1) / had);
    }

    /** The number by which the scheduler multiplies an amount of memory, for a job of so many slots. */
    long factor(Asked.Per per, long slots) {
        Asked.Memory memory = memory();
        if (per == Asked.Per.GPU && memory != null) {
            return limit().isUnlimited()
                    ? 1
                    : Math.max(
                            1,
                            Math.round((double) limit().bytes()
                                    / Math.max(1, memory.size().bytes())));
        }
        return per == Asked.Per.CPU ? cpusIn(slots) : 1;
    }

    /**
     * The amount to write in an option to get {@code total}. It is rounded up, but never past what the queue allows.
     */
    Size amount(Size total, Asked.Per per, long slots) {
        long factor = factor(per, slots);
        Size each = new Size(Math.round(total.bytes() / allowed() / factor));
        Size rounded = Size.mebibytes(Dialect.roundedMebibytes(each));
        Size perCpu = most().memoryPerCpu();
        if (perCpu != null && per == Asked.Per.CPU && !each.exceeds(perCpu)) {
            rounded = Comparators.min(rounded, perCpu);
        }
        Size most = most().memory();
        if (most == null) {
            return rounded;
        }
        // The job's present limit was granted, so it is allowed whatever the queue's settings say.
        Size allowed = limit().isUnlimited() ? most : Comparators.max(most, limit());
        return Comparators.min(rounded, Size.mebibytes(Math.max(1, (allowed.bytes() >> 20) / factor)));
    }

    /** The memory that the job gets once it has asked for {@code total}. */
    Size granted(Size total, long slots) {
        return new Size(
                (long) (amount(total, per(), slots).times(factor(per(), slots)).bytes() * allowed()));
    }

    /** The share of a request that the job's cgroup lets it use. Slurm's AllowedRAMSpace can put that below 1. */
    private double allowed() {
        Asked.Memory memory = memory();
        if (memory == null || job.limits().memory().source().kind() != Source.Kind.SCHEDULERS_CGROUP) {
            return 1;
        }
        Size asked = memory.size().times(factor(memory.per(), job.facts().slots()));
        return asked.exceeds(limit()) && limit().bytes() > 0 ? (double) limit().bytes() / asked.bytes() : 1;
    }

    /** The memory that the job has for each of its CPUs. Null if its memory does not depend on its CPUs. */
    @Nullable
    Size perCpu() {
        if (per() != Asked.Per.CPU || limit().isUnlimited()) {
            return null;
        }
        return Objects.requireNonNullElse(
                job.limits().memory().perSlot(),
                new Size(limit().bytes() / cpusIn(job.facts().slots())));
    }

    /** The fewest CPUs with which Slurm grants that much memory under MaxMemPerCPU. */
    double cpusFor(Size memory) {
        Size most = most().memoryPerCpu();
        return most == null || memory.isUnlimited() ? 0 : memory.bytes() / allowed() / Math.max(1, most.bytes());
    }

    /** Whether the job needs all of its CPUs just to get its memory under MaxMemPerCPU. */
    boolean needsCpusForMemory() {
        int spared = cpus().granted() - cpus().step();
        return spared > 0 && cpusFor(limit()) > spared;
    }

    /**
     * Whether Slurm may have added CPUs to keep within MaxMemPerCPU. It then divides a --mem-per-cpu by the same factor,
     * and shows the result as if the owner had asked for it.
     */
    boolean mayHaveAddedCpus() {
        Size most = most().memoryPerCpu();
        Asked.Memory memory = memory();
        if (most == null || memory == null || cpus().exclusive()) {
            return false;
        }
        return memory.per() == Asked.Per.CPU
                ? memory.size().times(2).exceeds(most) && Objects.requireNonNullElse(cpus().perTask(), 1) > 1
                : needsCpusForMemory();
    }
}
