package org.cgwarden.model.usage;

import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** What a job has used, by the kernel's cgroup counters. Null is unknown, not zero. */
public record Usage(Cpu cpu, Memory memory, Tasks tasks, Insight insight, Gpus gpus) {
    public static final Usage UNKNOWN = new Usage(Cpu.UNKNOWN, Memory.UNKNOWN, Tasks.UNKNOWN, Insight.NONE, Gpus.NONE);

    public Usage with(Insight other) {
        return new Usage(cpu, memory, tasks, other, gpus);
    }

    public Usage with(Tasks other) {
        return new Usage(cpu, memory, other, insight, gpus);
    }

    public Usage with(Gpus other) {
        return new Usage(cpu, memory, tasks, insight, other);
    }

    /** {@code user} and {@code system} add up to {@code total}. */
    public record Cpu(
            @Nullable Span total,
            @Nullable Span user,
            @Nullable Span system) {
        public static final Cpu UNKNOWN = new Cpu(null, null, null);
    }

    /**
     * Memory over the job's life.
     *
     * @param peak the kernel's peak, file cache included
     * @param needed an upper bound on the memory that the kernel could not have dropped, between samples too
     * @param kernel the most of the kernel's own memory in any sample
     * @param fullest the sample with the most resident memory, among the {@code samples} taken while the job had
     *     processes
     * @param latest the newest sample; for an ended job, what it left behind (files in /dev/shm, file cache)
     * @param atKill the sample taken when the kernel reported that memory had run out
     */
    public record Memory(
            @Nullable Size peak,
            @Nullable Size needed,
            @Nullable Size kernel,
            @Nullable MemorySample fullest,
            @Nullable MemorySample latest,
            @Nullable MemorySample atKill,
            int samples,
            @Nullable Long oomKills) {
        public static final Memory UNKNOWN = new Memory(null, null, null, null, null, null, 0, null);

        /** The sample with the most resident memory, counting the sample taken at the kill too. */
        public @Nullable MemorySample mostResident() {
            return fullest == null || (atKill != null && atKill.resident().exceeds(fullest.resident()))
                    ? atKill
                    : fullest;
        }
    }

    /**
     * The job's processes and threads.
     *
     * @param busyThreads the most threads that wanted a CPU in two samples in a row
     * @param busyCpus the most CPUs that its busy threads were allowed, in the samples that found several
     * @param leftRunning the processes that were still at work when its script ended; null if none was seen
     */
    public record Tasks(
            @Nullable Long refusedForks,
            @Nullable Integer busyThreads,
            @Nullable Integer busyCpus,
            @Nullable Integer leftRunning) {
        public static final Tasks UNKNOWN = new Tasks(null, null, null, null);
    }
}
