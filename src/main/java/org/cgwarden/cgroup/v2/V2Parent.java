package org.cgwarden.cgroup.v2;

import com.google.common.base.Splitter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Pid;
import org.slf4j.LoggerFactory;

/** The cgroup in which the agent makes its subtree. It must pass controllers on, and so may hold no process. */
final class V2Parent {
    private static final List<String> CONTROLLERS = List.of("cpuset", "cpu", "memory", "pids");

    /** Without cpuset a user's jobs are bound by affinity, and without cpu they only lose their weights. */
    private static final List<String> NEEDED_BY_A_USER = List.of("memory", "pids");

    private static final String PASSED_ON = "cgroup.subtree_control";

    private final Path directory;
    private final Path subtree;
    private final boolean isUsers;
    private boolean holdsAgent;

    V2Parent(Path directory, String name, boolean isUsers) {
        this.isUsers = isUsers;
        this.directory = directory;
        subtree = directory.resolve(name);
    }

    static Path leafBeside(Path subtree) {
        return Path.of(subtree + ".outside");
    }

    Path subtree() {
        return subtree;
    }

    /** Whether the agent was in this cgroup, and has moved itself into the leaf. */
    boolean holdsAgent() {
        return holdsAgent;
    }

    void makeSubtree() {
        try {
            requireControllers();
            if (!words(PASSED_ON).containsAll(offered())) {
                stepAside();
                switchControllers(directory, '+');
            }
            KernelFiles.makeDirectory(subtree);
            switchControllers(subtree, '+');
        } catch (SystemError refused) {
            throw Refusal.ofNode(explain(refused), refused);
        }
    }

    /** Moves the agent back and switches the controllers off, so that the cgroup can hold processes again. */
    void restore() {
        if (holdsAgent && KernelFiles.subdirectories(directory).equals(List.of(leafBeside(subtree)))) {
            try {
                switchControllers(directory, '-');
                CgroupDirectories.join(List.of(directory), ThisProcess.pid());
                holdsAgent = false;
            } catch (SystemError refused) {
                LoggerFactory.getLogger(V2Parent.class).warn("{} stays: {}", leafBeside(subtree), refused.getMessage());
            }
        }
    }

    private void requireControllers() {
        List<String> missing = new ArrayList<>(isUsers ? NEEDED_BY_A_USER : CONTROLLERS);
        missing.removeAll(offered());
        if (!missing.isEmpty() && isUsers) {
            throw Refusal.ofNode("you were not delegated the controllers " + String.join(", ", missing)
                    + ": use sudo, or have root set Delegate=yes with `systemctl edit user@.service`, and log in anew");
        }
        if (!missing.isEmpty()) {
            throw Refusal.ofNode("the cgroup " + directory + " was not delegated the controllers "
                    + String.join(", ", missing) + ": add them to " + PASSED_ON + " in each cgroup above it"
                    + " (for a container, set Delegate=yes on the unit that runs it)");
        }
    }

    private List<String> offered() {
        return CONTROLLERS.stream()
                .filter(words("cgroup.controllers")::contains)
                .toList();
    }

    private void stepAside() {
        Pid agent = ThisProcess.pid();
        if (CgroupDirectories.members(List.of(directory), "cgroup.procs").equals(Set.of(agent))) {
            KernelFiles.makeDirectory(leafBeside(subtree));
            CgroupDirectories.join(List.of(leafBeside(subtree)), agent);
            holdsAgent = true;
        }
    }

    private String explain(SystemError refused) {
        if (refused.is(SystemError.EBUSY)) {
            return "the cgroup " + directory + " holds other processes, so it cannot hold jobs: start the agent alone"
                    + " in a cgroup, or set agent.cgroup-parent to a delegated cgroup that holds no process";
        }
        return refused.getMessage() + "; the cgroup is not delegated: run as root, and give a container its own"
                + " cgroup namespace with /sys/fs/cgroup mounted read-write";
    }

    /**
     * Switches all controllers in one write, which fails as a whole. One by one, a cgroup that holds processes would
     * accept all but memory, in threaded mode.
     */
    private void switchControllers(Path cgroup, char sign) {
        KernelFiles.write(cgroup.resolve(PASSED_ON), sign + String.join(" " + sign, offered()));
    }

    private List<String> words(String file) {
        return Splitter.on(' ').splitToList(KernelFiles.read(directory.resolve(file)));
    }
}
