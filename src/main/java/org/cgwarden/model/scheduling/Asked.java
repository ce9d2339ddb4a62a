package org.cgwarden.model.scheduling;

import org.cgwarden.model.Keyword;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What a job's owner asked the scheduler for, in which form, and the most that they could ask for. It is used for
 * advice, and never to set a limit.
 *
 * @param memory null if the scheduler does not tell, or if the job asked for none
 * @param addressSpace the limit that the scheduler puts on each process's address space, as Grid Engine's h_vmem does
 */
public record Asked(@Nullable Memory memory, @Nullable Memory addressSpace, Cpus cpus, Most most) {
    /** What an amount of memory is for. */
    public enum Per implements Keyword {
        NODE,
        CPU,
        GPU,
        UNKNOWN
    }

    public record Memory(Size size, Per per) {
        public static Memory of(Size size, boolean perCpu) {
            return new Memory(size, perCpu ? Per.CPU : Per.NODE);
        }
    }

    /**
     * The CPUs on this node, as the scheduler counts them. The job's slots can be more, if it holds whole cores or the
     * whole node.
     *
     * @param asked the CPUs asked for by all the job's tasks together; null if the scheduler does not tell
     * @param perGpu null unless the job asked for its CPUs per GPU
     * @param step how many the scheduler grants at a time, such as the threads of a core
     * @param exclusive whether the owner asked to have the node alone
     */
    public record Cpus(
            int granted,
            @Nullable Integer asked,
            @Nullable Integer perTask,
            @Nullable Integer perGpu,
            int step,
            boolean exclusive) {
        public Cpus {
            granted = Math.max(1, granted);
            step = Math.max(1, step);
        }

        /** For a scheduler that grants just what is asked for. */
        public static Cpus of(int count, boolean exclusive) {
            return new Cpus(count, count, null, null, 1, exclusive);
        }

        /** How many CPUs the scheduler grants for a request of {@code count}. */
        public long grantFor(long count) {
            return (count + step - 1) / step * step;
        }
    }

    /**
     * The most that the job's queue gives on this node. A value is null if no bound is known.
     *
     * @param memoryPerCpu if a job asks for more memory than this for each CPU, Slurm gives it more CPUs
     */
    public record Most(
            @Nullable Size memory,
            @Nullable Size memoryPerCpu,
            @Nullable Span wallTime) {
        public static final Most UNKNOWN = new Most(null, null, null);
    }

    public Asked withMemory(Memory told) {
        return new Asked(told, addressSpace, cpus, most);
    }
}
