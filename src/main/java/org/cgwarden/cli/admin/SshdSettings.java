package org.cgwarden.cli.admin;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.cgwarden.tools.Program;

/** The settings that sshd -T prints, outside any Match block. Keys are in lower case. */
record SshdSettings(Map<String, String> values) {
    private static final Pattern LISTENER = Pattern.compile("sshd: \\S+(.*) \\[listener].*", Pattern.DOTALL);
    private static final Splitter WORDS = Splitter.on(CharMatcher.anyOf(" \0")).omitEmptyStrings();
    private static final Span PATIENCE = Span.seconds(10);

    /** Asks the running sshd's program, with that sshd's options. If no sshd runs, it asks the installed program. */
    static SshdSettings ask() throws IOException {
        List<String> command = new ArrayList<>(listener().orElse(List.of("/usr/sbin/sshd")));
        command.add(1, "-T");
        Program sshd = Program.start(command, Map.of(), 1 << 20);
        if (!sshd.awaitOrKill(PATIENCE)) {
            throw new IOException("sshd -T gave no answer within " + PATIENCE);
        }
        if (sshd.process().exitValue() != 0) {
            throw new IOException(
                    "sshd -T failed with " + Text.quote(sshd.output().strip()));
        }
        return parse(sshd.output());
    }

    private static Optional<List<String>> listener() {
        return Optional.ofNullable(Ints.tryParse(KernelFiles.readOrEmpty(Path.of("/run/sshd.pid"))))
                .filter(number -> number > 0)
                .map(Pid::new)
                // The pid may have gone to another process, which must not choose what root runs.
                .filter(pid -> ProcessTable.belongsWhollyTo(pid, Uid.ROOT)
                        && ProcessTable.program(pid).equals(Optional.of("sshd")))
                .flatMap(pid -> KernelFiles.link(ProcessTable.file(pid, "exe")).map(program -> {
                    String title = ProcessTable.title(pid);
                    Matcher listener = LISTENER.matcher(title);
                    // Before OpenSSH 8.2, the title is the command line.
                    String options = listener.matches() ? listener.group(1) : title.replaceFirst("[^\0]*", "");
                    return Stream.concat(Stream.of(program.replace(" (deleted)", "")), WORDS.splitToStream(options))
                            .toList();
                }));
    }

    static SshdSettings parse(String printed) {
        return new SshdSettings(printed.lines()
                .map(line -> line.split(" ", 2))
                .filter(pair -> pair.length == 2)
                .collect(Collectors.toMap(
                        pair -> Ascii.toLowerCase(pair[0]), pair -> pair[1], (first, later) -> first)));
    }

    String pamService() {
        return values.getOrDefault("pamservicename", "sshd");
    }

    boolean skipsPam() {
        return !values.getOrDefault("usepam", "no").equals("yes");
    }

    /** To sshd, a refusal by PAM is a failed authentication. */
    boolean penalisesRefusals() {
        return values.getOrDefault("persourcepenalties", "no").matches(".*\\bauthfail:[0.]*[1-9].*");
    }

    boolean exemptsFromPenalties() {
        return !values.getOrDefault("persourcepenaltyexemptlist", "none").equals("none");
    }

    /** 0 if there is no limit. */
    int graceSeconds() {
        return Objects.requireNonNullElse(Ints.tryParse(values.getOrDefault("logingracetime", "0")), 0);
    }
}
