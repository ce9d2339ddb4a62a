package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.HostList;
import org.jspecify.annotations.Nullable;

/**
 * What Slurm granted a job on one node. Slurm tells the slots for each node, but other resources only as sums.
 *
 * @param allSlots those of all its nodes, in threads that the job may use
 */
record SlurmShare(String node, int slots, int allSlots) {
    static final String CPUS = "SLURM_JOB_CPUS_PER_NODE";

    private static final int MOST_NODES = 100_000;
    private static final Pattern REPEATED_COUNT = Pattern.compile("([0-9]{1,6})(?:\\(x([0-9]{1,6})\\))?");

    /**
     * The counts, such as {@code 4(x2),1}, are in the order of the job's nodes. If the nodes are unknown, the largest
     * count is taken.
     */
    static SlurmShare of(String counted, String node, @Nullable HostList nodes) {
        List<Integer> counts = new ArrayList<>();
        for (String part : Splitter.on(',').split(counted)) {
            Matcher count = REPEATED_COUNT.matcher(part);
            if (!count.matches() || counts.size() > MOST_NODES) {
                throw Refusal.ofNode(CPUS + " holds " + Text.quote(part) + ": expected a count such as 4 or 4(x2)");
            }
            counts.addAll(Collections.nCopies(
                    count.group(2) == null ? 1 : Math.max(1, Integer.parseInt(count.group(2))),
                    Integer.valueOf(count.group(1))));
        }
        int place = nodes == null || Set.copyOf(counts).size() == 1
                ? counts.indexOf(Collections.max(counts))
                : nodes.names().indexOf(node);
        if (place < 0 || place >= counts.size()) {
            throw Refusal.ofNode("squeue and " + CPUS + " give this node no CPUs: check SLURMD_NODENAME");
        }
        return new SlurmShare(
                node,
                counts.get(place),
                Math.max(
                        1,
                        Ints.saturatedCast(
                                counts.stream().mapToLong(Integer::longValue).sum())));
    }

    /** The job's CPUs on this node, including the threads of its cores that the job asked not to use. */
    int cpus(SlurmRow row) {
        return Ints.saturatedCast((long) row.count("cpu") * slots / allSlots);
    }

    /**
     * The job's memory on this node. squeue gives the sum, and a minimum that may be for each node or for each CPU.
     * Whole nodes and --mem-per-gpu fit neither reading, so {@code exactly} is asked. If {@code exactly} cannot tell
     * either, the sum serves as an upper bound.
     */
    LimitValues.@Nullable Memory memory(SlurmRow row, Supplier<Optional<Size>> exactly) {
        Size total = row.allMemory();
        // A node for which slurm.conf states no RealMemory has 1 MiB in Slurm's eyes.
        if (!total.exceeds(Size.mebibytes(row.nodes()))) {
            return null;
        }
        Size minimum = row.minimumMemory();
        if (minimum.times(row.nodes()).equals(total)) {
            return new LimitValues.Memory(minimum, false);
        }
        if (minimum.times(allSlots).equals(total)) {
            return new LimitValues.Memory(minimum, true);
        }
        return new LimitValues.Memory(row.nodes() == 1 ? total : exactly.get().orElse(total), false);
    }
}
