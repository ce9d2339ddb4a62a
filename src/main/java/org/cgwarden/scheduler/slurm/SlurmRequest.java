package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Ints;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Size;
import org.cgwarden.model.scheduling.Asked;
import org.jspecify.annotations.Nullable;

/** Works out what a job asked for from what squeue shows, which is mostly what it was granted. */
record SlurmRequest(SlurmRow row, SlurmShare share, SlurmPartition partition) {
    /** Set from Slurm 26.05, whose OverSubscribe column no longer shows --exclusive. */
    static final String EXCLUSIVE = "SLURM_JOB_EXCLUSIVE";

    /** An owner's request for each GPU begins with "gres". A partition's default does not. */
    private static final Pattern PER_GPU = Pattern.compile("(gres[:/])?gpu[^,]*[:=]([1-9][0-9]{0,8})");

    Asked asked(Map<String, String> env) {
        boolean alone = env.containsKey(EXCLUSIVE)
                ? env.get(EXCLUSIVE).equals("NODE")
                : row.get(SlurmRow.Label.SHARING).equals("NO");
        return new Asked(memory(), null, cpus(alone && !partition.wholeNodes()), partition.most());
    }

    private Asked.Cpus cpus(boolean exclusive) {
        int granted = share.slots();
        // Slurm counts the CPUs of a job with --threads-per-core=1 in cores.
        boolean inThreads = share.cpus(row) <= granted && granted % partition.step() == 0;
        int step = partition.wholeNodes() ? granted : inThreads ? partition.step() : 1;
        Integer perTask = Ints.tryParse(row.get(SlurmRow.Label.CPUS_PER_TASK));
        Long tasks = row.number(SlurmRow.Field.TASKS);
        Integer asked = perTask == null || tasks == null || row.nodes() > 1
                ? null
                : Ints.saturatedCast(perTask * Math.max(1, tasks));
        Matcher perGpu = PER_GPU.matcher(row.get(SlurmRow.Label.CPUS_PER_GPU));
        if (perGpu.matches() && (perGpu.group(1) != null || Objects.equals(perTask, 1))) {
            return new Asked.Cpus(granted, null, null, Integer.valueOf(perGpu.group(2)), step, exclusive);
        }
        return new Asked.Cpus(granted, asked, perTask, null, step, exclusive);
    }

    /**
     * The memory option that the owner used. Null where squeue shows two options alike: for one CPU a node, and beside
     * a partition's default for each GPU. The job's own variables settle that later, with no call to the controller.
     */
    private Asked.@Nullable Memory memory() {
        Matcher perGpu = PER_GPU.matcher(row.get(SlurmRow.Label.MEMORY_PER_GPU));
        if (perGpu.matches()) {
            return perGpu.group(1) == null
                    ? null
                    : new Asked.Memory(Size.mebibytes(Long.parseLong(perGpu.group(2))), Asked.Per.GPU);
        }
        Size each = row.minimumMemory();
        boolean perNode = each.times(row.nodes()).equals(row.allMemory());
        boolean perCpu = each.times(share.allSlots()).equals(row.allMemory());
        return perNode == perCpu ? null : Asked.Memory.of(each, perCpu);
    }
}
