package org.cgwarden.linux;

import com.google.common.base.Splitter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Uid;

/** What /proc says about a process: who it is and where it lives, never what it has used. */
public final class ProcessTable {
    private static final int THREADS_FIELD = 17;
    private static final int START_TIME_FIELD = 19;

    private ProcessTable() {}

    record Stat(char state, int threads, long startTicks) {
        /** A process whose first thread has exited looks like a zombie while its other threads run. */
        boolean hasExited() {
            return (state == 'Z' || state == 'X') && threads <= 1;
        }
    }

    static Optional<Stat> stat(Pid pid) {
        // The name before the last parenthesis is the process's own choice, and may hold anything.
        return KernelFiles.tryRead(file(pid, "stat"))
                .map(line -> Splitter.on(' ').omitEmptyStrings().splitToList(line.substring(line.lastIndexOf(')') + 1)))
                .filter(fields -> fields.size() > START_TIME_FIELD)
                .map(fields -> new Stat(
                        fields.get(0).charAt(0),
                        Integer.parseInt(fields.get(THREADS_FIELD)),
                        Long.parseLong(fields.get(START_TIME_FIELD))));
    }

    public static boolean wantsCpu(Pid thread) {
        // Through task/, the kernel does not add up all the threads of the process.
        return KernelFiles.tryRead(file(thread, "task/" + thread + "/stat"))
                .filter(line -> line.startsWith(" R", line.lastIndexOf(')') + 1))
                .isPresent();
    }

    /** Whether its real, effective, saved and file-system user are all this one. */
    public static boolean belongsWhollyTo(Pid pid, Uid uid) {
        String expected = "Uid:" + ("\t" + uid).repeat(4);
        return KernelFiles.tryRead(file(pid, "status")).orElse("").lines().anyMatch(expected::equals);
    }

    /** The lines of /proc/PID/cgroup, as controllers ("" for the unified hierarchy) to path. None if it is gone. */
    public static Map<String, String> cgroups(Pid pid) {
        Map<String, String> paths = new HashMap<>();
        for (String line :
                Splitter.on('\n').split(KernelFiles.tryRead(file(pid, "cgroup")).orElse(""))) {
            List<String> fields = Splitter.on(':').limit(3).splitToList(line);
            if (fields.size() == 3) {
                paths.put(fields.get(1), fields.get(2));
            }
        }
        return paths;
    }

    /** An affinity mask survives a move between cpusets, and would leave a job fewer CPUs than it was given. */
    public static void clearAffinity(Pid pid) {
        byte[] everyCpu = new byte[CpuSet.CAPACITY / Byte.SIZE];
        Arrays.fill(everyCpu, (byte) -1);
        for (String thread :
                Objects.requireNonNullElse(file(pid, "task").toFile().list(), new String[0])) {
            Native.C.sched_setaffinity(Integer.parseInt(thread), everyCpu.length, everyCpu);
        }
    }

    /** The CPUs that the process may run on. */
    public static Optional<CpuSet> affinity(Pid pid) {
        String key = "Cpus_allowed_list:";
        return KernelFiles.tryRead(file(pid, "status"))
                .orElse("")
                .lines()
                .filter(line -> line.startsWith(key))
                .findFirst()
                .map(line -> CpuSet.parse(line.substring(key.length())));
    }

    /** A job of processes that the OOM killer must spare would stall at its limit. */
    public static void dropOomImmunity(Pid pid) {
        Path score = file(pid, "oom_score_adj");
        if (KernelFiles.read(score).startsWith("-")) {
            KernelFiles.write(score, 0);
        }
    }

    private static Path file(Pid pid, String name) {
        return Path.of("/proc/" + pid + "/" + name);
    }
}
