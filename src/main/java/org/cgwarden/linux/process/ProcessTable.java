package org.cgwarden.linux.process;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.Native;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.Uid;

/** Reads /proc/PID, and sets a process's affinity. No limit is enforced from the use that these files show. */
public final class ProcessTable {
    static final Span TICK = Span.millis(10);

    private static final int FLAGS_FIELD = 6;
    private static final int EXITING = 4;
    private static final int REAPED_TIME_FIELD = 13;
    private static final int THREADS_FIELD = 17;
    private static final int START_TIME_FIELD = 19;
    private static final int MOST_ANCESTORS = 16;

    private ProcessTable() {}

    /** Empty if the process has exited, even if nobody has waited for it yet. */
    public static Optional<ProcessIdentity> identity(Pid pid) {
        return stat(pid)
                // A process whose first thread has exited looks like a zombie while its other threads run.
                .filter(fields -> !"ZX".contains(fields.get(0)) || Integer.parseInt(fields.get(THREADS_FIELD)) > 1)
                .map(fields -> new ProcessIdentity(pid, Long.parseLong(fields.get(START_TIME_FIELD))));
    }

    /** The CPU time of the children for which the process has waited. */
    public static Optional<Span> reapedTime(Pid pid) {
        return stat(pid)
                .map(fields -> TICK.times(Long.parseLong(fields.get(REAPED_TIME_FIELD))
                        + Long.parseLong(fields.get(REAPED_TIME_FIELD + 1))));
    }

    /**
     * Whether the process runs and has not begun to exit. On cgroup v1, an exiting process shows as being in the root
     * cgroup.
     */
    public static boolean isLively(ProcessIdentity process) {
        return stat(process.pid())
                .filter(fields -> Long.parseLong(fields.get(START_TIME_FIELD)) == process.startTicks()
                        && (Long.parseLong(fields.get(FLAGS_FIELD)) & EXITING) == 0)
                .isPresent();
    }

    /** Empty if the process is gone. */
    public static Optional<Pid> parentOf(Pid pid) {
        return stat(pid)
                .map(fields -> Integer.valueOf(fields.get(1)))
                .filter(id -> id > 0)
                .map(Pid::new);
    }

    /**
     * When the process started, rounded down. This is on the monotonic clock, provided that the node has never slept.
     */
    public static Span startOf(ProcessIdentity process) {
        return TICK.times(process.startTicks());
    }

    private static Optional<List<String>> stat(Pid pid) {
        // The name before the last parenthesis is the process's own choice, and may hold anything.
        return KernelFiles.tryRead(file(pid, "stat"))
                .map(line -> Splitter.on(' ').omitEmptyStrings().splitToList(line.substring(line.lastIndexOf(')') + 1)))
                .filter(fields -> fields.size() > START_TIME_FIELD);
    }

    public static boolean isRunning(ProcessIdentity process) {
        return identity(process.pid()).filter(process::equals).isPresent();
    }

    public static boolean wantsCpu(Pid thread) {
        return isIn(thread, 'R');
    }

    /** Whether a signal has stopped the process. A stop by a debugger does not count. */
    public static boolean isStopped(Pid pid) {
        return isIn(pid, 'T');
    }

    private static boolean isIn(Pid thread, char state) {
        // Read through task/, so that the kernel does not add up all the threads of the process.
        return KernelFiles.tryRead(file(thread, "task/" + thread + "/stat"))
                .filter(line -> line.startsWith(" " + state, line.lastIndexOf(')') + 1))
                .isPresent();
    }

    /** Whether the process has a handler for the signal. */
    static boolean catches(Pid pid, Signal signal) {
        return status(pid, "SigCgt")
                .filter(mask -> new BigInteger(mask.strip(), 16).testBit(signal.number() - 1))
                .isPresent();
    }

    /** The process's short name, which the process can change. Empty if it is gone. */
    public static String name(Pid pid) {
        return status(pid, "Name").orElse("").strip();
    }

    /** The process's command line, which the process can rewrite. Reading it can block. */
    public static String title(Pid pid) {
        return KernelFiles.tryRead(file(pid, "cmdline")).orElse("");
    }

    /** The named variables that were set when the process started its program. Reading them can block. */
    public static Map<String, String> variables(Pid pid, Set<String> names) {
        Map<String, String> found = new HashMap<>();
        for (String pair : Splitter.on('\0').split(KernelFiles.readOrEmpty(file(pid, "environ")))) {
            int sign = pair.indexOf('=');
            if (sign > 0 && names.contains(pair.substring(0, sign))) {
                found.putIfAbsent(pair.substring(0, sign), pair.substring(sign + 1));
            }
        }
        return found;
    }

    /**
     * The wanted files among the process's first {@code most} descriptors, each with its link in /proc. The list is
     * read piece by piece, because a process may hold more descriptors than the agent's heap has room for.
     */
    public static Map<String, Path> openFiles(Pid pid, long most, Predicate<String> wanted) {
        Map<String, Path> found = new HashMap<>();
        try (Stream<Path> links = Files.list(file(pid, "fd"))) {
            links.limit(most)
                    .forEach(link -> KernelFiles.link(link).filter(wanted).ifPresent(name -> found.put(name, link)));
            return found;
        } catch (IOException | UncheckedIOException gone) {
            return Map.of();
        }
    }

    /** The process's CPU time, with that of the children for which it has waited. Zero if it is gone. */
    public static Span cpuTime(Pid pid) {
        return TICK.times(stat(pid).stream()
                .flatMap(fields -> fields.subList(REAPED_TIME_FIELD - 2, REAPED_TIME_FIELD + 2).stream())
                .mapToLong(Long::parseLong)
                .sum());
    }

    /** Translates an id from the caller's pid namespace, which may lie beneath the agent's, into the agent's. */
    public static Optional<Pid> asSeenBy(Pid caller, Pid id) {
        int depth = idsOf(caller).size() - 1;
        if (depth < 1) {
            return Optional.of(id);
        }
        Optional<String> namespace = KernelFiles.link(file(caller, "ns/pid"));
        Stream<Pid> ancestors = Stream.iterate(
                        Optional.of(caller), Optional::isPresent, child -> child.flatMap(ProcessTable::parentOf))
                .limit(MOST_ANCESTORS)
                .flatMap(Optional::stream);
        Stream<Pid> all = Stream.of(0)
                .flatMap(lazily -> ProcessHandle.allProcesses())
                .map(process -> new Pid((int) process.pid()));
        return Stream.concat(ancestors, all)
                .filter(pid -> id.toString().equals(Iterables.get(idsOf(pid), depth, ""))
                        && KernelFiles.link(file(pid, "ns/pid")).equals(namespace))
                .findFirst();
    }

    /** The process's id in each pid namespace, from the agent's downwards. */
    private static List<String> idsOf(Pid pid) {
        return Splitter.on('\t')
                .omitEmptyStrings()
                .splitToList(status(pid, "NSpid").orElse(""));
    }

    /** Whether the process's real, effective, saved and file-system user are all this user. */
    public static boolean belongsWhollyTo(Pid pid, Uid uid) {
        return status(pid, "Uid").filter(("\t" + uid).repeat(4)::equals).isPresent();
    }

    public static Optional<Uid> realUser(Pid pid) {
        return status(pid, "Uid")
                .map(ids -> new Uid(
                        Long.parseLong(Splitter.on('\t').splitToList(ids).get(1))));
    }

    /** Finds the nearest ancestor that is not that user's. If it is root's, returns the file name of its program. */
    public static Optional<String> rootsProgramAbove(Pid pid, Uid user) {
        Optional<Pid> above = Optional.of(pid);
        for (int left = MOST_ANCESTORS;
                left > 0 && above.filter(next -> belongsWhollyTo(next, user)).isPresent();
                left--) {
            above = parentOf(above.get());
        }
        return above.filter(found -> realUser(found).filter(Uid::isRoot).isPresent())
                .flatMap(ProcessTable::program);
    }

    /**
     * The file name of the process's program. Whoever starts a setuid program can choose its name and arguments, but
     * not this.
     */
    public static Optional<String> program(Pid pid) {
        return KernelFiles.link(file(pid, "exe"))
                .map(path -> new File(path).getName().replace(" (deleted)", ""));
    }

    /**
     * Whether the process's program belongs to root, or to whoever installed cgwarden. Only the owner is compared,
     * because an upgrade may have replaced the file.
     */
    public static boolean runsInstalledFile(Pid pid) {
        try {

            Object owner = Files.getAttribute(file(pid, "exe"), "unix:uid");
            return owner.equals(0) || owner.equals(Files.getAttribute(ThisProcess.jar(), "unix:uid"));
        } catch (IOException unknown) {
            return false;
        }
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

    /**
     * Lets every thread run on all CPUs. An affinity survives a move between cpusets, and would leave a job fewer CPUs
     * than it was given.
     */
    public static void clearAffinity(Pid pid) {
        byte[] everyCpu = new byte[CpuSet.CAPACITY / Byte.SIZE];
        Arrays.fill(everyCpu, (byte) -1);
        for (Path thread : KernelFiles.subdirectories(file(pid, "task"))) {
            Native.C.sched_setaffinity(Integer.parseInt(thread.toFile().getName()), everyCpu.length, everyCpu);
        }
    }

    public static void setAffinity(Pid pid, CpuSet cpus) {
        for (Path thread : KernelFiles.subdirectories(file(pid, "task"))) {
            setThreadsAffinity(new Pid(Integer.parseInt(thread.toFile().getName())), cpus);
        }
    }

    /** Ignores a thread that is gone, or that a setuid program has made another user's. */
    public static void setThreadsAffinity(Pid thread, CpuSet cpus) {
        BitSet bits = new BitSet();
        cpus.stream().forEach(bits::set);
        byte[] mask = Arrays.copyOf(bits.toByteArray(), CpuSet.CAPACITY / Byte.SIZE);
        if (Native.C.sched_setaffinity(thread.value(), mask.length, mask) != 0) {
            int errno = Native.errno();
            if (errno != SystemError.ESRCH && errno != SystemError.EPERM) {
                throw Native.failure("bind thread " + thread + " to CPUs " + cpus, errno);
            }
        }
    }

    /** The CPUs that the process may run on. */
    public static Optional<CpuSet> affinity(Pid pid) {
        return status(pid, "Cpus_allowed_list").map(CpuSet::parse);
    }

    /** Lets the OOM killer kill the process. A job whose processes are all exempt would stall at its limit. */
    public static void dropOomImmunity(Pid pid) {
        Path score = file(pid, "oom_score_adj");
        if (KernelFiles.read(score).startsWith("-")) {
            KernelFiles.write(score, 0);
        }
    }

    private static Optional<String> status(Pid pid, String key) {
        return KernelFiles.tryRead(file(pid, "status"))
                .orElse("")
                .lines()
                .filter(line -> line.startsWith(key + ":"))
                .findFirst()
                .map(line -> line.substring(key.length() + 1));
    }

    public static Path file(Pid pid, String name) {
        return Path.of("/proc/" + pid + "/" + name);
    }
}
