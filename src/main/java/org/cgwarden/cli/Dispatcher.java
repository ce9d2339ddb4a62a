package org.cgwarden.cli;

import com.google.common.base.Splitter;
import com.google.common.base.Throwables;
import com.google.inject.Injector;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.cli.common.Action;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Status;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Runs a command line, and turns whatever goes wrong into one line and a status. */
@Singleton
public final class Dispatcher {
    private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);
    private static final int PARSERS_KEPT = 4;
    private static final int LONGEST_MESSAGE = 600;
    private static final Pattern BAD_VALUE =
            Pattern.compile("^Invalid value for (?:option '(\\S+)'(?: \\(\\S+\\))?|positional .*?\\)): ");

    private final Injector injector;

    /** Parsers are reused, because building picocli's model costs more than all the rest of a request. */
    private final Map<String, Queue<Parser>> idle = new ConcurrentHashMap<>();

    /**
     * Hooks send the same words for every job, and a command never changes its options. So equal words are parsed only
     * once.
     */
    private static final class Parser {
        final CommandLine line;
        private List<String> parsed = List.of();

        Parser(CommandLine line) {
            this.line = line;
        }

        /** The first word is the command's name. */
        void parse(List<String> words) {
            if (!words.equals(parsed)) {
                parsed = List.of();
                line.parseArgs(words.subList(1, words.size()).toArray(String[]::new));
                parsed = words;
            }
        }
    }

    @Inject
    Dispatcher(Injector injector) {
        this.injector = injector;
    }

    public int runInAgent(List<String> words, Caller caller) {
        return guarded(caller, () -> run(words, caller, Commands::runsInAgent));
    }

    public int runLocally(List<String> words, Caller caller) {
        return guarded(caller, () -> run(words, caller, Commands::runsLocally));
    }

    /** Builds a command's parser ahead of its first use. */
    public void prepare(String name) {
        parsersOf(name).offer(newParser(name));
    }

    private int run(List<String> words, Caller caller, Predicate<String> runsHere) {
        String name = words.isEmpty() ? "" : words.get(0);
        if (!runsHere.test(name)) {
            throw Refusal.ofRequest(
                    Commands.names().contains(name)
                            ? name + " cannot be run in this way: give it to bin/cgwarden"
                            : "unknown command " + Text.quote(name) + ": use one of "
                                    + String.join(", ", Commands.names()));
        }
        Parser parser = Objects.requireNonNullElseGet(parsersOf(name).poll(), () -> newParser(name));
        try {
            parser.parse(words);
            if (parser.line.isUsageHelpRequested()) {
                parser.line.usage(caller.out());
                return Status.OK;
            }
            return parser.line.<Action>getCommand().run(caller);
        } catch (ParameterException bad) {
            throw Refusal.ofRequest(explained(name, bad));
        } finally {
            parsersOf(name).offer(parser);
        }
    }

    private Queue<Parser> parsersOf(String name) {
        return idle.computeIfAbsent(name, unused -> new LinkedBlockingQueue<>(PARSERS_KEPT));
    }

    private Parser newParser(String name) {
        CommandLine line = Commands.parserFor(injector.getInstance(Commands.typeOf(name)));
        line.getMixins().values().forEach(injector::injectMembers);
        return new Parser(line);
    }

    private static String explained(String command, ParameterException bad) {
        String help = ": see cgwarden " + command + " --help";
        // picocli complains first of a required option that is missing, though it may only be misspelt.
        List<String> unmatched = bad instanceof UnmatchedArgumentException words
                ? words.getUnmatched()
                : bad instanceof MissingParameterException
                        ? bad.getCommandLine().getUnmatchedArguments()
                        : List.of();
        if (!unmatched.isEmpty()) {
            String word = unmatched.get(0);
            String remedy = remedyFor(word, bad.getCommandLine().getCommandSpec());
            return (word.startsWith("-") ? "unknown option " : "unexpected ")
                    + Text.quote(word)
                    + (remedy == null ? help : ": " + remedy);
        }
        String message = Text.cut(String.valueOf(bad.getMessage()), LONGEST_MESSAGE, "...");
        Matcher value = BAD_VALUE.matcher(message);
        if (value.find()) {
            return (value.group(1) == null ? "" : value.group(1) + ": ") + message.substring(value.end());
        }
        return Character.toLowerCase(message.charAt(0)) + message.substring(1) + help;
    }

    private static @Nullable String remedyFor(String word, CommandSpec command) {
        String name = Splitter.on('=').split(word).iterator().next();
        if (name.equals("--job") && !command.positionalParameters().isEmpty()) {
            return "write cgwarden " + command.name() + " ID";
        }
        if (word.startsWith("-")) {
            return command.optionsMap().keySet().stream()
                    .filter(known -> name.length() > 3 && known.length() > 3 && isNear(name, known))
                    .min(Comparator.comparing(known -> !known.startsWith(name)))
                    .map(known -> "did you mean " + known + "?")
                    .orElse(null);
        }
        if (command.name().equals("run") || command.name().equals("exec")) {
            return "put -- before the command";
        }
        if (command.positionalParameters().stream()
                .anyMatch(known -> known.paramLabel().equals("ID"))) {
            // picocli calls a bad id in a list unexpected. Parsing the word throws a refusal that says what is wrong
            // with it.
            Commands.jobId(word);
            return command.name() + " takes one id at a time";
        }
        return command.findOption("--job") == null ? null : "name a job with --job ID";
    }

    /** Whether the typed option is the known one cut short, drawn out, or with its letters in the wrong order. */
    private static boolean isNear(String typed, String known) {
        return known.startsWith(typed)
                || typed.startsWith(known)
                || Arrays.equals(
                        typed.chars().sorted().toArray(), known.chars().sorted().toArray());
    }

    public static int guarded(Caller caller, IntSupplier work) {
        try {
            return work.getAsInt();
        } catch (RuntimeException failure) {
            caller.err().println("cgwarden: " + refusalFor(failure).getMessage());
            return Status.REFUSED;
        }
    }

    /** Finds the cause beneath the wrappers that a future or the injector has added. */
    public static Refusal refusalFor(RuntimeException failure) {
        for (Throwable cause : Throwables.getCausalChain(failure)) {
            if (cause instanceof Refusal refusal) {
                return refusal;
            }
            if (cause instanceof SystemError error) {
                return Refusal.ofNode(
                        error.getMessage() + "; run cgwarden check" + (UserMode.isOn() ? "" : " as root"));
            }
        }
        LOG.error("a command failed", failure);
        return Refusal.ofNode("internal error (" + Throwables.getRootCause(failure) + "): see the agent's log");
    }
}
