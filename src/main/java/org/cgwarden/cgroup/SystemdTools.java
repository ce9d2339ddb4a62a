package org.cgwarden.cgroup;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.tools.Program;

/** Runs systemd's programs, with nothing of this process's environment. */
final class SystemdTools {
    private static final Pattern USERS_CGROUP = Pattern.compile(".*?/(user@[0-9]+\\.service)(/.*)");
    private static final int LONGEST_OUTPUT = 16 << 10;

    /** Longer than systemd's own timeouts, whose messages say more. */
    private static final Span PATIENCE = Span.seconds(120);

    private SystemdTools() {}

    /** The option that names the systemd from which this process gets its cgroups. */
    static String manager() {
        return UserMode.isOn() ? "--user" : "--system";
    }

    /**
     * Asks the system's systemd to move a process into a user's cgroup, as {@code systemd-run --user --scope} does. A
     * user can move a process only within their own systemd's cgroups, and a login lies outside those. Returns false if
     * the cgroup does not belong to a user's systemd.
     */
    static boolean attach(Path cgroup, Pid pid) {
        Matcher parts = USERS_CGROUP.matcher(cgroup.toString());
        if (!parts.matches()) {
            return false;
        }
        Program call = spawn(
                "busctl",
                "call",
                "org.freedesktop.systemd1",
                "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager",
                "AttachProcessesToUnit",
                "ssau",
                parts.group(1),
                parts.group(2),
                "1",
                pid.toString());
        String said = String.join(" ", linesOf(call, output -> false));
        if (call.process().isAlive() || call.process().exitValue() != 0) {
            throw Refusal.ofNode("systemd did not move process " + pid + " into your cgroups (" + Text.printable(said)
                    + "): see that dbus.service runs, or use sudo");
        }
        return true;
    }

    static Program spawn(String... command) {
        Map<String, String> environment = UserMode.current()
                .map(user -> Map.of("XDG_RUNTIME_DIR", user.runtimeDir().toString()))
                .orElse(Map.of());
        try {
            // Use env, because Java would look for the program on the PATH that the JVM was started with.
            return Program.start(Lists.asList("/usr/bin/env", command), environment, LONGEST_OUTPUT);
        } catch (IOException failed) {
            throw Refusal.ofNode("cannot run " + command[0] + ": " + failed.getMessage(), failed);
        }
    }

    /** The program's output once it exits, or once the output is {@code enough}. Empty if the program hangs. */
    static List<String> linesOf(Program program, Predicate<String> enough) {
        try {
            return program.awaitOrKill(PATIENCE, () -> !program.process().isAlive() || enough.test(program.output()))
                    ? program.output().lines().toList()
                    : List.of();
        } catch (IOException failed) {
            return List.of(failed.toString());
        }
    }
}
