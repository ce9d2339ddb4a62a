package org.cgwarden.cli.admin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Controller;
import org.cgwarden.scheduler.Client;

/**
 * Finds the hosts on which a delegated systemd scope for jobs does harm.
 *
 * @param kernelConfig the options that the running kernel was built with
 */
record SystemdWarnings(Mounts mounts, Path kernelConfig, Client.Runner runner) {
    private static final Pattern RHELS_252 = Pattern.compile("252-([0-9]{1,4})\\.el.*");
    private static final int MENDED_RELEASE = 14;

    List<String> on(String layout) {
        List<String> found = new ArrayList<>();
        boolean unified = layout.equals("v2");
        if (schedulesRealTimeByGroup(unified)) {
            found.add("this kernel has real-time group scheduling, so once systemd delegates the cpu controller to"
                    + " cgwarden, other services cannot get real-time priority: "
                    + (unified
                            ? "if one needs it, boot with cgroup v1, and set agent.cgroup-parent"
                            : "if one needs it, give it cpu.rt_runtime_us, or set agent.cgroup-parent")
                    + " to a cgroup outside systemd's slices");
        }
        // On v1, systemd does not hear of OOM kills.
        if (unified) {
            show("--property=Version")
                    .filter(this::stopsScopesOnOom)
                    .ifPresent(version -> found.add("systemd " + version + " stops a whole scope after one OOM kill,"
                            + " and so every job on the node: update it, on RHEL to 252-14 or later"));
        }
        return found;
    }

    /** Cgroup v2 has no file that shows real-time group scheduling, so there this reads the kernel's build options. */
    private boolean schedulesRealTimeByGroup(boolean unified) {
        if (!unified) {
            return mounts.point(Controller.CPU)
                    .filter(root -> Files.exists(root.resolve("cpu.rt_runtime_us")))
                    .isPresent();
        }
        try {
            List<String> options = Files.readAllLines(kernelConfig, ISO_8859_1);
            return options.contains("CONFIG_RT_GROUP_SCHED=y")
                    && !options.contains("CONFIG_RT_GROUP_SCHED_DEFAULT_DISABLED=y");
        } catch (IOException unknown) {
            return false;
        }
    }

    /**
     * Other distributions fixed this in other releases. The fix gave scopes an OOMPolicy, so look for that property.
     */
    private boolean stopsScopesOnOom(String version) {
        Matcher rhel = RHELS_252.matcher(version);
        if (rhel.matches()) {
            return Integer.parseInt(rhel.group(1)) < MENDED_RELEASE;
        }
        return version.matches("v?252\\b.*")
                && show("--property=OOMPolicy", "init.scope")
                        .filter(String::isEmpty)
                        .isPresent();
    }

    private Optional<String> show(String... words) {
        List<String> command = new ArrayList<>(List.of("systemctl", "show", "--value"));
        command.addAll(List.of(words));
        try {
            return Optional.of(
                    runner.run(command, Map.of()).succeeded().output().strip());
        } catch (Refusal silent) {
            return Optional.empty();
        }
    }
}
