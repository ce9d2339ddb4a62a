package org.cgwarden.cgroup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.UserMode;

/** Runs systemd's programs, with nothing of this process's environment. They time out by themselves. */
final class SystemdTools {
    private static final Pattern USERS_CGROUP = Pattern.compile(".*?/(user@[0-9]+\\.service)(/.*)");

    private SystemdTools() {}

    /** The option that names the systemd from which this process gets its cgroups. */
    static String manager() {
        return UserMode.isOn() ? "--user" : "--system";
    }

    /**
     * A user can move a process only within their own systemd's cgroups, and a login lies outside those. The system's
     * systemd moves it for them, as it does for {@code systemd-run --user --scope}. Returns false for other cgroups.
     */
    static boolean attach(Path cgroup, Pid pid) {
        Matcher parts = USERS_CGROUP.matcher(cgroup.toString());
        if (!parts.matches()) {
            return false;
        }
        Process call = spawn(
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
        String said = String.join(" ", linesOf(call));
        if (call.onExit().join().exitValue() != 0) {
            throw Refusal.ofNode("systemd did not move process " + pid + " into your cgroups (" + Text.printable(said)
                    + "): see that dbus.service runs, or use sudo");
        }
        return true;
    }

    static Process spawn(String... command) {
        // Through env, because Java would look the program up on the PATH that it was itself started with.
        ProcessBuilder builder = new ProcessBuilder(Lists.asList("/usr/bin/env", command))
                .directory(new File("/"))
                .redirectInput(new File("/dev/null"))
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("PATH", "/usr/bin:/bin");
        UserMode.current()
                .ifPresent(user -> builder.environment()
                        .put("XDG_RUNTIME_DIR", user.runtimeDir().toString()));
        try {
            return builder.start();
        } catch (IOException failed) {
            throw Refusal.ofNode("cannot run " + command[0] + ": " + failed.getMessage(), failed);
        }
    }

    /** All that it printed. */
    static List<String> linesOf(Process process) {
        try (BufferedReader output = process.inputReader(UTF_8)) {
            return output.lines().toList();
        } catch (IOException | UncheckedIOException failed) {
            return List.of(failed.toString());
        }
    }
}
