package org.cgwarden.cgroup;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.UserMode;
import org.jspecify.annotations.Nullable;

/** The operations that are the same on both cgroup versions, such as joining, listing, signalling and removing. */
public final class CgroupDirectories {
    /** Each process takes a descriptor while it is signalled, so processes are signalled in batches. */
    private static final int SIGNAL_BATCH = 512;

    private CgroupDirectories() {}

    public static void join(List<Path> directories, Pid pid) {
        for (Path directory : directories) {
            try {
                KernelFiles.write(directory.resolve("cgroup.procs"), pid);
            } catch (SystemError failed) {
                if (!UserMode.isOn() || !failed.is(SystemError.EACCES) || !SystemdTools.attach(directory, pid)) {
                    throw failed;
                }
            }
        }
    }

    /**
     * The ids listed in that file of each directory. A process outside this pid namespace shows as 0, and is left out.
     */
    public static Set<Pid> members(List<Path> directories, String file) {
        Set<Pid> members = new LinkedHashSet<>();
        for (Path directory : directories) {
            for (String line : Splitter.on('\n')
                    .split(KernelFiles.tryRead(directory.resolve(file)).orElse(""))) {
                Integer id = Ints.tryParse(line);
                if (id != null && id > 0) {
                    members.add(new Pid(id));
                }
            }
        }
        return members;
    }

    public static void signal(Supplier<Set<Pid>> members, Signal signal) {
        forEachMember(members, process -> process.signal(signal));
    }

    /**
     * Acts on each member that still runs. Each process is pinned, and then looked up in the list again. So the action
     * never hits another process that has got the id of a member that just exited.
     */
    public static void forEachMember(Supplier<Set<Pid>> members, Consumer<PinnedProcess> action) {
        for (List<Pid> batch : Iterables.partition(members.get(), SIGNAL_BATCH)) {
            List<PinnedProcess> pinned = new ArrayList<>();
            try {
                batch.forEach(pid -> PinnedProcess.of(pid).ifPresent(pinned::add));
                Set<Pid> still = members.get();
                pinned.stream()
                        .filter(process -> still.contains(process.pid()))
                        .forEach(process -> actOn(process, action));
            } finally {
                pinned.forEach(PinnedProcess::close);
            }
        }
    }

    private static void actOn(PinnedProcess process, Consumer<PinnedProcess> action) {
        try {
            if (process.holdsItsId()) {
                action.accept(process);
            }
        } catch (SystemError error) {
            if (!error.isGone()) {
                throw error;
            }
        }
    }

    /** Moves processes from a cgroup and those beneath it to another. Returns whether none is left. */
    public static boolean evict(Path from, Path to, Predicate<Pid> wanted) {
        Supplier<Set<Pid>> members = () -> members(KernelFiles.tree(from), "cgroup.procs");
        forEachMember(() -> Sets.filter(members.get(), wanted::test), process -> join(List.of(to), process.pid()));
        return members.get().isEmpty();
    }

    /** Removes the directories and all cgroups beneath them. Returns whether all are gone. */
    public static boolean remove(List<Path> directories) {
        boolean gone = true;
        for (Path directory : directories) {
            if (!KernelFiles.removeDirectory(directory)) {
                Lists.reverse(KernelFiles.tree(directory)).forEach(KernelFiles::removeDirectory);
                gone &= KernelFiles.removeDirectory(directory);
            }
        }
        return gone;
    }

    public static void limitPids(Path directory, Count pids) {
        KernelFiles.write(directory.resolve("pids.max"), pids.isUnlimited() ? "max" : pids);
    }

    public static @Nullable Count pidsLimit(Path directory) {
        return KernelFiles.limit(directory.resolve("pids.max")).map(Count::new).orElse(null);
    }

    public static @Nullable Long refusedForks(Path directory) {
        return KernelFiles.table(directory.resolve("pids.events")).get("max");
    }

    /** Reads a list of CPUs or of NUMA nodes. Null if the file is missing or does not parse. */
    public static @Nullable CpuSet list(Path file) {
        try {
            return KernelFiles.tryRead(file).map(CpuSet::parse).orElse(null);
        } catch (Refusal corrupt) {
            return null;
        }
    }

    public static @Nullable Double share(@Nullable Long part, @Nullable Long rest) {
        if (part == null || rest == null) {
            return null;
        }
        // Like the kernel, count a job too short for any tick as having run in user mode.
        return rest == 0 ? 1 : part / ((double) part + rest);
    }
}
