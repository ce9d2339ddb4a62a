package org.cgwarden.cli.admin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.cli.admin.PamHooks.Hook;
import org.cgwarden.cli.admin.PamStack.Line;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.RootsProgram;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Text;

/**
 * Compares PAM, sshd and SELinux with what cgwarden-logins(7) needs. It says nothing if PAM names no hook of
 * cgwarden's.
 */
final class LoginCheck {
    /** The timeout in conf/pam/login.bash. */
    private static final int LONGEST_WAIT_SECONDS = 15;

    private static final Pattern SERVICE_NAME = Pattern.compile("(?im)^\\s*PAMServiceName[\\s=]+\"?([^\\s\"]+)");

    interface Sshd {
        SshdSettings ask() throws IOException;
    }

    private final Path root;
    private final Set<String> warnings = new LinkedHashSet<>();
    private final Set<String> skipped = new LinkedHashSet<>();

    /** For each hook, the first line in /etc/pam.d that names it. */
    private final Map<Hook, Line> named = new EnumMap<>(Hook.class);

    /** The warning for each line whose program is cgwarden's and cannot be run. */
    private final Map<Line, String> unrunnable = new LinkedHashMap<>();

    private LoginCheck(Path root) {
        this.root = root;
    }

    static LoginCheck run(Path root, Sshd sshd) {
        LoginCheck check = new LoginCheck(root);
        check.pamServices().forEach(check::findHooksIn);
        if (!check.named.isEmpty()) {
            Set<String> sshds = check.checkSshd(sshd);
            sshds.forEach(service -> check.named.keySet().forEach(hook -> check.checkStack(service, hook)));
            check.checkOtherServices(sshds);
        }
        return check;
    }

    boolean hasGate() {
        return named.containsKey(Hook.GATE);
    }

    List<String> warnings() {
        return Stream.concat(unrunnable.values().stream(), warnings.stream()).toList();
    }

    /** The warning to give if no agent answers. Empty if PAM names no hook. */
    Optional<String> withoutAgent() {
        String effect = hasGate() ? "the gate lets everyone in" : "logins stay outside their jobs";
        return named.values().stream()
                .findFirst()
                .map(line -> line.place() + " names a login hook, but no agent answers, so " + effect
                        + ": start cgwarden.service");
    }

    List<String> skipped() {
        return List.copyOf(skipped);
    }

    /** Leaves out backups, such as sshd.rpmsave. */
    private List<String> pamServices() {
        return filesIn("etc/pam.d").stream()
                .map(file -> file.toFile().getName())
                .filter(name -> name.matches("[\\w-]+"))
                .toList();
    }

    private List<Path> filesIn(String directory) {
        try (Stream<Path> files = Files.list(root.resolve(directory))) {
            return files.filter(Files::isRegularFile).sorted().toList();
        } catch (NoSuchFileException none) {
            return List.of();
        } catch (IOException failed) {
            unread(failed);
            return List.of();
        }
    }

    private void unread(IOException failure) {
        warnings.add("logins were not checked in full: cannot read " + FileFaults.withFile(failure));
    }

    private void findHooksIn(String service) {
        try {
            for (Line line : PamStack.linesOf(root.resolve("etc/pam.d").resolve(service))) {
                Stream.of(Hook.values())
                        .filter(hook -> hook.isNamedBy(line))
                        .forEach(hook -> named.putIfAbsent(hook, line));
                PamHooks.programOf(line).ifPresent(program -> checkFiles(line, program));
            }
        } catch (IOException failed) {
            unread(failed);
        }
    }

    private void checkFiles(Line line, String program) {
        if (HookFiles.looksLikeOurs(program) && !HookFiles.isExecutable(program)) {
            unrunnable.put(
                    line,
                    line.place() + ": PAM cannot run " + Text.printable(program)
                            + ", which is not an executable file: compare the path with cgwarden-logins(7)");
        }
        HookFiles.lackedBy(program)
                .ifPresent(
                        file -> warnings.add(
                                "the hook " + program + " cannot find " + file
                                        + ", so it lets everyone in and moves no login: name the hook where cgwarden is installed, or link to it, and do not copy it"));
    }

    /** Returns the PAM services that sshd may use. */
    private Set<String> checkSshd(Sshd sshd) {
        Set<String> services = new LinkedHashSet<>();
        try {
            SshdSettings settings = sshd.ask();
            services.add(settings.pamService());
            if (settings.skipsPam()) {
                warnings.add("sshd runs no PAM hook, so no login is refused or moved: set UsePAM yes in sshd_config");
            } else if (named.containsKey(Hook.GATE)) {
                checkRefusals(settings);
            }
        } catch (IOException failed) {
            services.add("sshd");
            warnings.add(
                    "sshd's settings, such as UsePAM and PerSourcePenalties, were not checked: " + failed.getMessage());
        }
        // A Match block may name another service.
        for (Path file : Iterables.concat(filesIn("etc/ssh"), filesIn("etc/ssh/sshd_config.d"))) {
            try {
                if (file.toString().matches(".*/sshd_config(\\.d/.*\\.conf)?")) {
                    SERVICE_NAME
                            .matcher(Files.readString(file, ISO_8859_1))
                            .results()
                            .forEach(name -> services.add(name.group(1)));
                }
            } catch (IOException failed) {
                unread(failed);
            }
        }
        return services;
    }

    private void checkRefusals(SshdSettings settings) {
        if (settings.penalisesRefusals() && settings.exemptsFromPenalties()) {
            skipped.add("the addresses in sshd's PerSourcePenaltyExemptList");
        } else if (settings.penalisesRefusals()) {
            warnings.add(
                    "with sshd's PerSourcePenalties, a few refusals by the gate lock out everyone from that address,"
                            + " root too: list the cluster's addresses in PerSourcePenaltyExemptList in sshd_config");
        }
        if (settings.graceSeconds() > 0 && settings.graceSeconds() <= LONGEST_WAIT_SECONDS) {
            warnings.add(
                    "sshd's LoginGraceTime ends a login while the gate may still wait for a busy agent: set more than "
                            + LONGEST_WAIT_SECONDS + " s");
        }
    }

    private void checkStack(String service, Hook hook) {
        try {
            PamStack stack = PamStack.read(root, Ascii.toLowerCase(service), hook.phase);
            Line line = hook.in(stack).orElse(null);
            if (line == null) {
                warnings.add(Objects.requireNonNull(named.get(hook)).place() + " names " + hook.title + ", but the "
                        + hook.phase + " lines of sshd's PAM service " + Text.quote(service)
                        + " do not run it: see cgwarden-logins(7)");
                return;
            }
            PamHooks review = new PamHooks(hook, stack, line);
            warnings.addAll(review.warnings());
            stack.all().stream().filter(hook::isNamedBy).forEach(each -> checkProgram(each, review));
            checkSelinux(review);
            if (hook == Hook.MOVE) {
                warnings.addAll(review.aboutOrder(PamStack.read(root, Ascii.toLowerCase(service), "auth")));
                if (!service.contains("ssh")) {
                    warnings.add("no login is moved into its job, because sshd's PAMServiceName " + Text.quote(service)
                            + " lacks \"ssh\": rename the service");
                }
            }
        } catch (IOException | InvalidPathException failed) {
            warnings.add("sshd's PAM stack was not checked, and may refuse everyone: cannot read "
                    + FileFaults.withFile(failed));
        }
    }

    private void checkProgram(Line line, PamHooks review) {
        Path program = Path.of(PamHooks.programOf(line).orElseThrow());
        if (!HookFiles.isExecutable(program.toString())) {
            // The stack shows what happens to logins, so this warning replaces the plainer one of checkFiles.
            unrunnable.put(
                    line,
                    line.place() + ": sshd cannot run " + program + ", so " + review.withoutHook()
                            + ": mend the path, and remove any carriage return");
        } else {
            RootsProgram.objection(program)
                    .ifPresent(why -> warnings.add("sshd runs " + program + " as root, but " + why));
        }
    }

    private void checkSelinux(PamHooks review) {
        if (!KernelFiles.readOrEmpty(root.resolve("sys/fs/selinux/enforce")).equals("1")) {
            return;
        }
        Path stores = root.resolve("var/lib/selinux");
        if (KernelFiles.names(stores)
                .anyMatch(policy -> Files.exists(stores.resolve(policy + "/active/modules/400/cgwarden")))) {
            skipped.add("the rules of SELinux's module cgwarden");
        } else {
            warnings.add("SELinux is enforcing. Unless it lets sshd_t execute the hooks, bash and cgwarden, read"
                    + " /run/cgwarden-hooks, write to the agent's socket and connectto the agent, "
                    + review.withoutHook()
                    + ": install the module in cgwarden-logins(7)");
        }
    }

    /** A gate in a shared file, such as common-account, also refuses users of cron, su and the console. */
    private void checkOtherServices(Set<String> sshds) {
        SetMultimap<String, String> gated = LinkedHashMultimap.create();
        for (String service : pamServices()) {
            try {
                Hook.GATE
                        .in(PamStack.read(root, service, Hook.GATE.phase))
                        .filter(line ->
                                !line.file().endsWith(service) && !sshds.contains(service) && !service.contains("ssh"))
                        .ifPresent(line -> gated.put(line.place(), service));
            } catch (IOException | InvalidPathException failed) {
                skipped.add("the PAM service " + service);
            }
        }
        gated.asMap()
                .forEach((place, services) -> warnings.add(place + ": the gate also refuses users of "
                        + String.join(", ", services) + ": move it to sshd's own file"));
    }
}
