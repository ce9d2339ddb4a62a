package org.cgwarden.cli.admin;

import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.cli.admin.PamStack.Line;
import org.cgwarden.model.Text;

/** Finds how the PAM stack of one service would skip cgwarden's hooks, undo them, or lock people out. */
final class PamHooks {
    private static final Pattern HOOK = Pattern.compile(".*/conf/pam/(account|session)\\s*");
    private static final Pattern ROOT_ONLY = Pattern.compile("uid (eq|=) 0|(user|login) = root");
    private static final Set<String> FLAGS = Set.of("debug", "audit", "quiet", "quiet_fail", "quiet_success");

    private static final String COMPARE = "compare the lines with cgwarden-logins(7)";

    /** The result that pam_exec gives for every status but 0, and for a program that it cannot run. */
    private static final String FAILURE = "system_err";

    enum Hook {
        GATE("account", "account", "the gate"),
        MOVE("session", "open_session", "the move into a job");

        final String phase;
        final String title;
        private final String type;

        Hook(String phase, String type, String title) {
            this.phase = phase;
            this.type = type;
            this.title = title;
        }

        /** A line that runs the hook with --probe counts too. */
        boolean isNamedBy(Line line) {
            return programOf(line)
                    .map(PamHooks::resolved)
                    .map(HOOK::matcher)
                    .filter(path -> path.matches() && path.group(1).equals(phase))
                    .isPresent();
        }

        Optional<Line> in(PamStack stack) {
            return stack.all().stream()
                    .filter(line -> isNamedBy(line) && !isProbe(line))
                    .filter(line -> line.arguments().stream()
                            .allMatch(word -> !word.startsWith("type=") || word.equals("type=" + type)))
                    .findFirst();
        }
    }

    private enum Login {
        ROOT,
        OWNER,
        STRANGER
    }

    private final Hook hook;
    private final PamStack stack;
    private final Line line;

    PamHooks(Hook hook, PamStack stack, Line line) {
        this.hook = hook;
        this.stack = stack;
        this.line = line;
    }

    static Optional<String> programOf(Line line) {
        return line.arguments().stream()
                .filter(word -> line.runs("pam_exec.so") && word.startsWith("/"))
                .findFirst();
    }

    /** A site may link to a hook. */
    private static String resolved(String program) {
        try {
            return HOOK.matcher(program).matches()
                    ? program
                    : Path.of(program).toRealPath().toString();
        } catch (IOException | InvalidPathException missing) {
            return program;
        }
    }

    private static boolean isProbe(Line line) {
        return line.arguments().contains("--probe");
    }

    List<String> warnings() {
        List<String> found = new ArrayList<>();

        for (Optional<Line> skipper : waysIn(Login.STRANGER, true)) {
            if (skipper.isPresent()) {
                found.add(skipper.get().place() + ": " + skipper.get().word(2) + " lets some logins skip " + hook.title
                        + " at " + line.place() + ": " + adviceOnSkip(skipper.get()));
            } else if (hook == Hook.GATE) {
                boolean weak = line.word(1).matches("(?i)optional|sufficient");
                found.add(line.place() + ": a refusal by the gate does not keep a user out: "
                        + (weak ? "make its line required" : COMPARE));
            }
        }
        if (waysIn(Login.OWNER, true).isEmpty() || waysIn(Login.ROOT, true).isEmpty()) {
            found.add(line.place() + ": the " + hook.phase + " lines refuse "
                    + (waysIn(Login.ROOT, true).isEmpty() ? "root" : "every job's owner")
                    + ": " + adviceOnRefusal());
        } else if (waysIn(Login.ROOT, false).isEmpty()) {
            found.add(line.place()
                    + ": if sshd cannot run this hook, root is locked out: use the lines of cgwarden-logins(7)");
        }
        return found;
    }

    private String adviceOnSkip(Line skipper) {
        if (hook == Hook.MOVE) {
            return "put cgwarden's lines where cgwarden-logins(7) says";
        }
        // The two lines above the gate may be cgwarden's own, mistyped.
        boolean mayBeOurs = skipper.file().equals(line.file())
                && stack.all().indexOf(line) - stack.all().indexOf(skipper) <= 2;
        return mayBeOurs ? COMPARE : "put cgwarden's lines before the first account line";
    }

    private String adviceOnRefusal() {
        return stack.all().stream()
                .filter(each -> !each.hasKnownControl())
                .findFirst()
                .map(each -> "PAM does not know the control " + Text.quote(each.word(1)) + " at " + each.place())
                .orElse(COMPARE);
    }

    /** What becomes of logins while sshd cannot run the hook. */
    String withoutHook() {
        if (waysIn(Login.OWNER, false).isEmpty()) {
            return "the owners of jobs are locked out";
        }
        return hook == Hook.GATE ? "everyone gets in" : "logins stay outside their jobs";
    }

    /**
     * Checks the order of the lines around the move. The auth stack counts too: before sshd opens the session, it sets
     * credentials, and pam_env reads its files then as well.
     */
    List<String> aboutOrder(PamStack auth) {
        List<Line> all = stack.all();
        int at = all.indexOf(line);
        List<String> found = new ArrayList<>();
        all.stream()
                .skip(at)
                .filter(later -> later.runs("pam_systemd.so"))
                .forEach(later ->
                        found.add(later.place() + ": pam_systemd.so undoes the move into a job: put the line at "
                                + line.place() + " after it"));
        boolean opensOnly = line.arguments().contains("type=open_session");
        Stream.concat(auth.all().stream(), all.stream().limit(opensOnly ? at : all.size()))
                .filter(other -> other.runs("pam_env.so") && other.arguments().contains("user_readenv=1"))
                .forEach(
                        other -> found.add(
                                other.place() + ": through user_readenv=1, any user can make the hook at "
                                        + line.place()
                                        + " run their code as root: remove that option, or run the hook earlier and with type=open_session"));
        return found;
    }

    private Set<Optional<Line>> waysIn(Login login, boolean hookRuns) {
        boolean expiredToo = login == Login.STRANGER && hook == Hook.GATE;
        return stack.waysTo(
                expiredToo ? Set.of(PamStack.SUCCESS, PamStack.EXPIRED) : Set.of(PamStack.SUCCESS), line, each -> {
                    if (hook.isNamedBy(each)) {
                        boolean refuses = hook == Hook.GATE && login == Login.STRANGER && !isProbe(each);
                        return Optional.of(hookRuns && !refuses ? PamStack.SUCCESS : FAILURE);
                    }
                    String test = each.arguments().stream()
                            .filter(word -> !FLAGS.contains(word))
                            .collect(Collectors.joining(" "));
                    if (each.runs("pam_succeed_if.so")
                            && ROOT_ONLY.matcher(test).matches()) {
                        return Optional.of(login == Login.ROOT ? PamStack.SUCCESS : "auth_err");
                    }
                    return Optional.empty();
                });
    }
}
