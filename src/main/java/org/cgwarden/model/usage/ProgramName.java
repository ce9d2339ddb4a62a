package org.cgwarden.model.usage;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.cgwarden.model.Text;

/** Names a process by its program and an interpreter's script. Any other argument may be a secret, and is left out. */
public final class ProgramName {
    private static final int LONGEST = 64;

    /**
     * An interpreter, and the options that may stand before its script: {@code flags} stand alone, {@code pairs} take
     * the next word, and a {@code prefix} is joined to the script's name.
     */
    private record Interpreter(Pattern program, Pattern flags, Pattern pairs, Pattern prefix) {
        Interpreter(String program, String flags, String pairs, String prefix) {
            this(
                    Pattern.compile(program),
                    Pattern.compile(flags),
                    Pattern.compile(pairs),
                    Pattern.compile("^(?:" + prefix + ")"));
        }
    }

    private static final String NONE = "(?!)";
    private static final List<Interpreter> INTERPRETERS = List.of(
            new Interpreter("(python|pypy)[0-9.]*", "-[bBdEiIOPqsSuvx]*[bBdEiImOPqsSuvx]|-[WX].+", "-[WX]", NONE),
            new Interpreter("(ba|da|z|k|t?c)?sh", "-[aeflpuvxCE]+|--(login|noprofile|norc)", "-o", NONE),
            new Interpreter("java", "-(X|D|ea|server|jar).*", "-cp|-classpath|--class-path", NONE),
            new Interpreter("R", "--(no-[a-z-]+|slave|vanilla|quiet)|-f", NONE, "--file="),
            new Interpreter(
                    "(perl|ruby|node|nodejs|Rscript|julia|lua|php|tclsh|octave)[0-9.]*",
                    "-[wW]|--vanilla|--(max-old-space-size|project|threads)=.*",
                    NONE,
                    NONE));

    private ProgramName() {}

    /**
     * {@code task} is the kernel's name for the process, which is cut to 15 bytes. {@code words} is its command line,
     * which the process can rewrite.
     */
    public static String of(String task, List<String> words) {
        String program = words.isEmpty() ? "" : fileName(words.get(0)).replaceFirst("^-", "");
        for (Interpreter interpreter : INTERPRETERS) {
            if (interpreter.program.matcher(program).matches()) {
                return program
                        + script(interpreter, words)
                                .map(script -> " " + fileName(script))
                                .orElse("");
            }
        }
        return task.length() == 15 && program.startsWith(task) && words.get(0).matches("[\\w./+-]+") ? program : task;
    }

    private static Optional<String> script(Interpreter interpreter, List<String> words) {
        int at = 1;
        while (at < words.size()) {
            String word = words.get(at);
            if (interpreter.pairs.matcher(word).matches()) {
                at += 2;
            } else if (interpreter.flags.matcher(word).matches()) {
                at++;
            } else {
                return Optional.of(interpreter.prefix.matcher(word).replaceFirst(""))
                        .filter(name -> name.matches("(?s)[^-+@].*"));
            }
        }
        return Optional.empty();
    }

    private static String fileName(String path) {
        return Text.cut(path.substring(path.lastIndexOf('/') + 1), LONGEST, "...");
    }
}
