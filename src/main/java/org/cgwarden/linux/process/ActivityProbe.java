package org.cgwarden.linux.process;

import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.Activity;
import org.jspecify.annotations.Nullable;

/** Finds a job's activity that takes little CPU time: reading, writing, typing and the use of a GPU. May block. */
public final class ActivityProbe {
    private static final int MOST_PROCESSES = 4096;

    /** The control devices of NVIDIA and AMD. Every program that computes on a GPU has one of them open. */
    private static final List<String> GPU_DRIVERS = List.of("/dev/nvidiactl", "/dev/kfd");

    private ActivityProbe() {}

    /** Null if the processes are too many to read, or the kernel does not count what they read and write. */
    public static @Nullable Activity of(Set<Pid> processes, boolean wantsCpu) {
        if (processes.size() > MOST_PROCESSES) {
            return null;
        }
        Size data = Size.ZERO;
        for (Pid pid : processes) {
            Map<String, Long> counts = FilesInUse.figures(pid, "io");
            if (counts.isEmpty()
                    && ProcessTable.identity(pid).filter(ProcessTable::isLively).isPresent()) {
                return null;
            }
            // Reading a mapped file takes no read call, so it shows only in read_bytes.
            data = data.plus(
                            new Size(Math.max(counts.getOrDefault("rchar", 0L), counts.getOrDefault("read_bytes", 0L))))
                    .plus(new Size(Math.max(counts.getOrDefault("wchar", 0L), counts.getOrDefault("write_bytes", 0L))));
        }
        boolean usesGpu = GPU_DRIVERS.stream().anyMatch(driver -> new File(driver).exists())
                && processes.stream().anyMatch(ActivityProbe::opensGpu);
        return new Activity(processes.size(), data, input(processes), usesGpu, wantsCpu);
    }

    /**
     * A number that changes when the user types. A terminal's access time is coarse, so the bytes that a shell has read
     * are added: they rise with each key.
     */
    private static long input(Set<Pid> processes) {
        return Terminal.readers(processes).stream().mapToLong(Terminal::readAt).sum()
                + processes.stream()
                        .filter(Lineage::isShellAlone)
                        .mapToLong(pid ->
                                FilesInUse.figures(pid, "task/" + pid + "/io").getOrDefault("rchar", 0L))
                        .sum();
    }

    private static boolean opensGpu(Pid pid) {
        return !ProcessTable.openFiles(pid, Long.MAX_VALUE, GPU_DRIVERS::contains)
                .isEmpty();
    }
}
