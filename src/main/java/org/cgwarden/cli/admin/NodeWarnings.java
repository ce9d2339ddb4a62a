package org.cgwarden.cli.admin;

import com.google.common.collect.Lists;
import jakarta.inject.Inject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.gpu.GpuFinder;
import org.cgwarden.linux.network.Accounts;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.linux.process.RootsProgram;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.policy.Rule;
import org.cgwarden.policy.Terms;
import org.cgwarden.protocol.RuntimeFiles;
import org.cgwarden.record.database.DatabaseAdmin;
import org.jspecify.annotations.Nullable;

/** Finds why a valid configuration may not do on this node what its admin expects. */
final class NodeWarnings {
    private static final Path DISABLED = Path.of("/etc/cgwarden/disabled");

    private final Accounts accounts;

    private final SettingsInForce inForce;
    private final RuntimeFiles files;

    @Inject
    NodeWarnings(Accounts accounts, SettingsInForce inForce, RuntimeFiles files) {
        this.files = files;
        this.inForce = inForce;
        this.accounts = accounts;
    }

    List<String> about(Settings settings) {
        List<String> found = new ArrayList<>();
        for (Rule rule : settings.policy().rules()) {
            String where = rule.place() + ": " + rule.title();
            unknown(where, "user", rule.match().users().exact(), accounts::hasUser)
                    .forEach(found::add);
            unknown(where, "group", rule.match().groups().exact(), accounts::hasGroup)
                    .forEach(found::add);
        }
        unknown("access.trusted", "user", settings.access().trusted(), accounts::hasUser)
                .forEach(found::add);
        unknown("access.login-groups", "group", settings.access().loginGroups(), accounts::hasGroup)
                .forEach(found::add);
        found.addAll(aboutGpus(settings));
        aboutHook("on-kill", settings.hooks().onKill()).ifPresent(found::add);
        aboutHook("on-stuck", settings.hooks().onStuck()).ifPresent(found::add);
        aboutHook("on-idle", settings.hooks().onIdle()).ifPresent(found::add);
        Path archive = settings.history().archiveDir();
        if (archive != null && !Files.isDirectory(archive)) {
            found.add("history.archive-dir: there is no directory " + archive + ": make it, or mount it");
        }
        if (Files.exists(DISABLED)) {
            found.add(DISABLED + " exists, so the schedulers' hooks do nothing: remove it to use cgwarden");
        }
        return found;
    }

    /** The warnings that apply to a login node too. */
    List<String> aboutAgentAndDatabase(Settings settings) {
        List<String> found = new ArrayList<>();
        aboutSocket().ifPresent(found::add);
        if (inForce.find().filter(used -> !used.equals(settings)).isPresent()) {
            found.add("the running agent has an older configuration: run cgwarden reload");
        }
        List<String> due = inForce.awaitingRestart();
        if (!due.isEmpty()) {
            found.add("the running agent still has the old " + String.join(", ", due) + ": restart it");
        }
        Optional.ofNullable(settings.history().database())
                .flatMap(database ->
                        new DatabaseAdmin(database).objection(settings.agent().role()))
                .ifPresent(why -> found.add("history.database: " + why));
        return found;
    }

    /** True only if the agent is certainly down. A socket that refuses access gets a warning of its own. */
    boolean agentIsDown() {
        try {
            UnixSocket.connect(files.socket()).close();
            return false;
        } catch (SystemError failed) {
            return failed.is(SystemError.ENOENT) || failed.is(SystemError.ECONNREFUSED);
        }
    }

    /**
     * Checks the socket's mode too: root can connect whatever the mode is, but a confined root process such as sshd
     * cannot.
     */
    private Optional<String> aboutSocket() {
        String cause = "its mode shuts some users out";
        try {
            UnixSocket.connect(files.socket()).close();
            if (UserMode.isOn()
                    || Files.getPosixFilePermissions(files.socket()).contains(PosixFilePermission.OTHERS_WRITE)) {
                return Optional.empty();
            }
        } catch (SystemError failed) {
            if (!failed.is(SystemError.EACCES) && !failed.is(SystemError.EPERM)) {
                return Optional.empty();
            }
            cause = "permission is denied, so the agent was not checked";
        } catch (IOException gone) {
            return Optional.empty();
        }
        return Optional.of("hooks that may not open " + files.socket() + " leave jobs and logins unchecked, and "
                + cause + ": restart the agent to mend the socket's mode; for SELinux, see cgwarden-logins(7)");
    }

    private static Optional<String> aboutHook(String key, @Nullable Path program) {
        return Optional.ofNullable(program)
                .flatMap(RootsProgram::objection)
                .map(why -> "hooks." + key + " will not be run: " + why);
    }

    private static List<String> aboutGpus(Settings settings) {
        Settings.Gpus gpus = settings.gpus();
        List<String> found = new ArrayList<>();
        List<Terms> terms = Stream.concat(
                        Stream.of(settings.policy().general()),
                        settings.policy().rules().stream().map(Rule::terms))
                .toList();
        if (gpus.source() == Settings.Gpus.Source.NONE
                && terms.stream()
                        .anyMatch(each -> each.defaults().values().gpuIdleTime() != null
                                || each.maximum().values().gpuIdleTime() != null)) {
            found.add("gpu-idle-time does nothing while gpus.source is none: set that to scheduler or allocate");
        }
        if (gpus.source() != Settings.Gpus.Source.ALLOCATE
                && terms.stream()
                        .anyMatch(each -> Objects.requireNonNullElse(
                                        each.defaults().values().gpus(), 0)
                                > 0)) {
            found.add("a default of gpus does nothing while gpus.source is "
                    + gpus.source().word() + ": set that to allocate");
        }
        if (gpus.source() != Settings.Gpus.Source.NONE) {
            List<String> present = Lists.transform(new GpuFinder(Path.of("/")).find(gpus.devices()), Gpu::device);
            gpus.devices().stream()
                    .filter(device -> !present.contains(device.toString()))
                    .forEach(
                            device -> found.add(
                                    "gpus.devices: " + device
                                            + " is not a GPU's character device, or repeats one: check its spelling, since a GPU that is not listed is open to every job"));
            if (present.isEmpty() && gpus.devices().isEmpty()) {
                found.add("gpus.source is " + gpus.source().word()
                        + ", but this node shows no GPU: load its driver, or set gpus.devices");
            }
        }
        return found;
    }

    private static Stream<String> unknown(
            String where, String kind, Collection<String> names, Predicate<String> exists) {
        return names.stream()
                .sorted()
                .filter(exists.negate())
                .map(name -> where + " names the " + kind + " " + Text.quote(name)
                        + ", which this node does not know: check its spelling");
    }
}
