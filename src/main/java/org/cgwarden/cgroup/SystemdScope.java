package org.cgwarden.cgroup;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.tools.Program;

/**
 * A delegated scope that holds the subtree. Unlike a service's cgroup, a scope is untouched when the agent stops or
 * restarts. systemd ends a scope with its last process, so a sleeping process, the keeper, holds the scope open for
 * jobs that have no process yet.
 */
public final class SystemdScope implements Placement {
    private static final String KEEPER = "keeper";
    private static final String AGENT = "agent";
    private static final String READY = "ready";
    private static final String SLEEP = "echo " + READY + "; exec sleep infinity >/dev/null 2>&1";

    /** The hierarchies by which systemd knows a unit's processes. */
    private static final Set<Controller> TRACKING = EnumSet.of(Controller.SYSTEMD, Controller.UNIFIED);

    private final Mounts mounts;
    private volatile CgroupPaths parents = CgroupPaths.NONE;

    public SystemdScope(Mounts mounts) {
        this.mounts = mounts;
    }

    public static boolean isAvailable() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    @Override
    public CgroupPaths parents() {
        return parents;
    }

    /** Starts the scope unless it is running, and makes sure that it has a keeper. */
    void hold(String name) {
        String unit = name + ".scope";
        Program keeper = SystemdTools.spawn(
                "setsid",
                "systemd-run",
                SystemdTools.manager(),
                "--scope",
                "--quiet",
                "--collect",
                "--unit=" + unit,
                "--description=cgwarden jobs",
                "--property=Delegate=yes",
                "--property=TasksMax=infinity",
                "sh",
                "-c",
                SLEEP);
        String answer = answerOf(keeper);
        if (answer.isEmpty()) {
            appoint(keeper, () -> placesOf(mounts.placesOf(pidOf(keeper)), unit));
            return;
        }
        String cgroup = answerOf(SystemdTools.spawn(
                "systemctl", SystemdTools.manager(), "show", "--property=ControlGroup", "--value", unit));
        if (!cgroup.endsWith("/" + unit)) {
            throw Refusal.ofNode(
                    UserMode.isOn()
                            ? "your own systemd gave you no cgroups (" + answer
                                    + "): see `systemctl --user status`, log in again, or use sudo"
                            : "systemd did not start " + unit + " (" + answer + "): see `journalctl -u " + unit
                                    + "`, or set agent.cgroup-parent to a delegated cgroup");
        }
        Map<Controller, Path> running = new EnumMap<>(Controller.class);
        mounts.controllers()
                .forEach(controller -> mounts.directory(controller, cgroup)
                        .filter(Files::isDirectory)
                        .ifPresent(directory -> running.put(controller, directory)));
        parents = placesOf(new CgroupPaths(running), unit);
        if (keepers().isEmpty()) {
            Program successor = SystemdTools.spawn("setsid", "sh", "-c", SLEEP);
            answerOf(successor);
            appoint(successor, this::parents);
        }
    }

    private void appoint(Program keeper, Supplier<CgroupPaths> scope) {
        try {
            parents = scope.get();
            move(pidOf(keeper), KEEPER);
        } catch (Refusal | SystemError failed) {
            keeper.kill();
            throw failed;
        }
    }

    private static Pid pidOf(Program program) {
        return new Pid((int) program.process().pid());
    }

    /** Moves the agent out of the unit that started it, because systemd would kill the agent when that unit ends. */
    void shelterThisProcess() {
        move(ThisProcess.pid(), AGENT);
    }

    /** Lets the scope end with its last process. */
    void release() {
        CgroupDirectories.signal(this::keepers, Signal.KILL);
    }

    private Set<Pid> keepers() {
        return CgroupDirectories.members(leaves(KEEPER).distinct(), "cgroup.procs");
    }

    /** The scope's cgroups, and the root of each hierarchy in which it has none. */
    private CgroupPaths placesOf(CgroupPaths scope, String unit) {
        Map<Controller, Path> roots = new EnumMap<>(Controller.class);
        mounts.controllers()
                .forEach(controller -> mounts.point(controller).ifPresent(point -> roots.put(controller, point)));
        CgroupPaths delegated = scope.only(controller -> scope.of(controller).endsWith(unit));
        if (delegated.only(TRACKING::contains).directories().isEmpty()) {
            throw Refusal.ofNode("the cgroup of " + unit + " is not visible from here: run cgwarden in systemd's own"
                    + " namespaces, or set agent.cgroup-parent to a delegated cgroup");
        }
        return new CgroupPaths(roots).overlaidWith(delegated);
    }

    /** The cgroups for the keeper or the agent. On v2 the scope's own cgroup may hold no process. */
    private CgroupPaths leaves(String name) {
        return parents.only(TRACKING::contains).child(name);
    }

    private void move(Pid pid, String leaf) {
        leaves(leaf).distinct().forEach(KernelFiles::makeDirectory);
        CgroupDirectories.join(parents.overlaidWith(leaves(leaf)).distinct(), pid);
    }

    /** The empty string if the program is a keeper that is ready. Otherwise, everything that the program printed. */
    private static String answerOf(Program program) {
        List<String> lines =
                SystemdTools.linesOf(program, output -> output.lines().anyMatch(READY::equals));
        return lines.contains(READY) ? "" : lines.isEmpty() ? "no answer" : String.join(" ", lines);
    }
}
