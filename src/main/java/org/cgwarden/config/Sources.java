package org.cgwarden.config;

import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableMap;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigIncludeContext;
import com.typesafe.config.ConfigIncluder;
import com.typesafe.config.ConfigIncluderClasspath;
import com.typesafe.config.ConfigIncluderFile;
import com.typesafe.config.ConfigIncluderURL;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigResolveOptions;
import com.typesafe.config.ConfigSyntax;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.config.AddedRules.Addition;
import org.cgwarden.config.RuleStatements.Kind;
import org.cgwarden.config.RuleStatements.Statement;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Text;

/** Parses a file and those that it includes, and remembers their text. */
final class Sources {
    static final int MOST_BYTES = 1 << 20;
    static final int MOST_INCLUDES = 256;
    static final int DEEPEST_INCLUDE = 16;
    static final int DEEPEST_NESTING = 32;

    private static final CharMatcher NEWLINE = CharMatcher.is('\n');
    private static final String STRING = "(?s:\"\"\".*?\"\"\")|\"(?:[^\"\\\\\n]++|\\\\.)*+\"";
    private static final String COMMENT = "(?:#|//)[^\n]*+";

    /** An = that ends its line before another key, which the parser would take for its value. */
    private static final String NO_VALUE =
            "=\\h*+(?:" + COMMENT + ")?\n(?:\\s++|" + COMMENT + ")*+(?=[\\w.-]++\\h*+[={+])";

    private static final Pattern TOKEN = Pattern.compile(String.join(
            "|",
            RuleStatements.SYNTAX,
            STRING,
            COMMENT,
            "\\$\\{\\??(?<path>[^}\n]*)}",
            "(?<append>\\+(?==))",
            "(?<mayTouchRules>\\b(?:include|rules)\\b)",
            "(?<bracket>[\\[\\]{}])",
            "(?<empty>" + NO_VALUE + ")"));

    private static final Pattern IN_BRACES = Pattern.compile("(?:[\\s\\uFEFF]++|" + COMMENT + ")*+\\{");

    private static final Pattern KEY_WITHOUT_VALUE = Pattern.compile("Key '(.+?)' may not be followed by");

    /** The disk, or a snapshot of it. */
    interface Reader {
        String read(Path file) throws IOException;

        /** The files in the conf.d beside the main file. Empty if there is no such directory. */
        List<Path> list(Path directory, Path main) throws IOException;
    }

    private final Reader reader;
    private final Problems problems;
    private final TrialReading trial;

    /** Synchronized, because a caller that has given up on a reading that hangs still asks for the texts. */
    private final Map<Path, String> texts = Collections.synchronizedMap(new LinkedHashMap<>());

    private final Set<String> substituted = new HashSet<>();
    private final Deque<Path> open = new ArrayDeque<>();
    private final RuleStatements rules;
    private final AddedRules added = new AddedRules();
    private int includes;

    Sources(Reader reader, Problems problems, TrialReading trial) {
        this.trial = trial;
        this.reader = reader;
        this.problems = problems;
        rules = new RuleStatements(problems);
    }

    Map<Path, String> texts() {
        synchronized (texts) {
            return ImmutableMap.copyOf(texts);
        }
    }

    /** The paths that substitutions name, and the blocks above them. */
    Set<String> substituted() {
        return substituted;
    }

    /** Lays each *.conf of conf.d over what has been read, in the order of their names, unless it is included already. */
    ConfigObject withDropIns(Path main, ConfigObject parsed) {
        Path file = dropInsOf(main);
        ConfigObject all = parsed;
        try {
            List<Path> found = reader.list(file, main).stream()
                    .filter(each -> each.toFile().getName().matches("[^.].*\\.conf"))
                    .sorted()
                    .toList();
            if (found.size() > MOST_INCLUDES) {
                throw new IOException("it holds more than " + MOST_INCLUDES + " files");
            }
            for (Path dropIn : found) {
                file = dropIn;
                all = texts.keySet().stream().anyMatch(read -> isSame(read, dropIn))
                        ? all
                        : parse(dropIn).withFallback(all);
            }
        } catch (IOException e) {
            problems.add(file, 0, "cannot read it: " + FileFaults.cause(e) + ": mend that, or move it away");
        }
        return all;
    }

    /** The agent, {@code check} and {@code explain} have different environments, so no substitution reads one. */
    ConfigObject resolve(ConfigObject parsed) {
        return added.resolve(parsed, ConfigResolveOptions.noSystem());
    }

    static Path dropInsOf(Path main) {
        return main.resolveSibling("conf.d");
    }

    static boolean isSame(Path one, Path other) {
        try {
            return one.normalize().equals(other.normalize()) || Files.isSameFile(one, other);
        } catch (IOException gone) {
            return false;
        }
    }

    ConfigObject parse(Path file) throws IOException {
        String text = reader.read(file).lines().collect(Collectors.joining("\n"));
        if (text.indexOf('\0') >= 0) {
            throw new IOException("it is not UTF-8 text");
        }
        texts.put(file, text);
        Deque<Statement> statements = new ArrayDeque<>();
        List<List<Addition>> runs = new ArrayList<>();
        if (!scan(file, text, statements, runs)) {
            return ConfigFactory.empty().root();
        }
        open.push(file.normalize());
        try {
            Includer includer = new Includer(file, text, statements);
            ConfigParseOptions options = ConfigParseOptions.defaults()
                    .setSyntax(ConfigSyntax.CONF)
                    .setOriginDescription(file.toString())
                    .setIncluder(includer);
            ConfigObject parsed = added.parse(text, runs, open.size() > 1, options);
            includer.readUpTo(Integer.MAX_VALUE);
            return parsed;
        } catch (ConfigException.Parse e) {
            refuseStrayWord(file, text, e);
            return ConfigFactory.empty().root();
        } finally {
            open.pop();
        }
    }

    /** Notes the substitutions and the statements about rules, which the parser does not disclose, and tells whether the text is fit to parse. */
    private boolean scan(Path file, String text, Deque<Statement> statements, List<List<Addition>> runs) {
        int top = IN_BRACES.matcher(text).lookingAt() ? 1 : 0;
        int depth = 0;
        int line = 1;
        int counted = 0;
        int substitutions = 0;
        int appends = 0;
        runs.add(new ArrayList<>());
        for (Matcher token = TOKEN.matcher(text); token.find(); ) {
            if (token.group("path") != null) {
                substitutions++;
                noteSubstitution(token.group("path").replace("\"", "").strip(), statements);
            } else if (token.group("rules") != null && depth == top) {
                line += NEWLINE.countIn(text.substring(counted, token.start()));
                counted = token.start();
                statements.add(new Statement(Kind.of(token.group("rules")), line));
                addToRun(token, runs);
            } else if (token.group("mayTouchRules") != null && depth == top) {
                runs.add(new ArrayList<>());
            } else if (token.group("append") != null) {
                appends++;
            } else if (token.group("bracket") != null) {
                depth += "[{".contains(token.group("bracket")) ? 1 : -1;
            } else if (token.group("empty") != null) {
                problems.add(
                        file, lineAt(text, token.start()), "there is no value after =: write one, or remove the line");
                return false;
            }
            if (depth > DEEPEST_NESTING) {
                problems.add(
                        file,
                        lineAt(text, token.start()),
                        "brackets are nested more than " + DEEPEST_NESTING + " deep: close some");
                return false;
            }
        }
        appends -= runs.stream().mapToInt(run -> Math.max(0, run.size() - 1)).sum();
        trial.countText(text.length(), substitutions, appends);
        return true;
    }

    private void noteSubstitution(String path, Deque<Statement> statements) {
        substituted.add(path);
        for (int dot = path.indexOf('.'), level = 0; dot >= 0 && level < DEEPEST_NESTING; level++) {
            substituted.add(path.substring(0, dot));
            dot = path.indexOf('.', dot + 1);
        }
        if (path.equalsIgnoreCase("rules") && !statements.isEmpty()) {
            statements.add(new Statement(Kind.ADDS, statements.removeLast().line()));
        }
    }

    /** The parser takes RULES for another key than rules, so only the lower-case spelling continues a run. */
    private static void addToRun(Matcher statement, List<List<Addition>> runs) {
        if (statement.group("rules").equals("+=") && statement.group().contains("rules")) {
            runs.get(runs.size() - 1).add(new Addition(statement.start(), statement.end("rules")));
        } else {
            runs.add(new ArrayList<>());
        }
    }

    /** After {@code reserved = 0,1} the parser takes 1 for a key, and blames whichever line follows. */
    private void refuseStrayWord(Path file, String text, ConfigException.Parse failure) {
        Matcher key = KEY_WITHOUT_VALUE.matcher(String.valueOf(failure.getMessage()));
        if (!key.find()) {
            throw failure;
        }
        int line = Pattern.compile("(?m)^(?:[^#\n]*[,{])?\\h*" + Pattern.quote(key.group(1)) + "\\h*(?:$|[,}#/])")
                .matcher(text)
                .results()
                .mapToInt(match -> lineAt(text, match.start()))
                .takeWhile(found -> found <= failure.origin().lineNumber())
                .max()
                .orElseThrow(() -> failure);
        problems.add(
                file,
                line,
                Text.quote(key.group(1))
                        + " stands alone: write key = value, with double quotes around a value that holds a comma and [ ] around a list");
    }

    private static int lineAt(String text, int offset) {
        return 1 + NEWLINE.countIn(text.substring(0, offset));
    }

    /** Unlike the parser's own includer, this one reads only files, and treats a missing file as an error. */
    private final class Includer
            implements ConfigIncluder, ConfigIncluderFile, ConfigIncluderURL, ConfigIncluderClasspath {
        private final Path from;
        private final String text;
        private final Deque<Statement> unheard;

        Includer(Path from, String text, Deque<Statement> statements) {
            this.from = from;
            this.text = text;
            unheard = statements;
        }

        void readUpTo(int line) {
            while (!unheard.isEmpty() && unheard.element().line() < line) {
                rules.hear(from, unheard.remove());
            }
        }

        @Override
        public ConfigIncluder withFallback(ConfigIncluder fallback) {
            return this;
        }

        @Override
        public ConfigObject include(ConfigIncludeContext context, String name) {
            if (name.contains("://")) {
                return refuseKind(name);
            }
            if (++includes > MOST_INCLUDES || open.size() > DEEPEST_INCLUDE) {
                return refuse(
                        name,
                        "the limit is " + MOST_INCLUDES + " includes, " + DEEPEST_INCLUDE + " deep: join some files");
            }
            readUpTo(lineOf(name));
            try {
                Path file = from.resolveSibling(name);
                return open.contains(file.normalize())
                        ? refuse(name, "it would include itself: remove this line")
                        : parse(file);
            } catch (IOException e) {
                return refuse(
                        name,
                        FileFaults.cause(e) + ": give one readable file by its full name, from " + from.getParent());
            } catch (InvalidPathException e) {
                return refuse(name, "it is not a file name here: use plain letters");
            }
        }

        @Override
        public ConfigObject includeFile(ConfigIncludeContext context, File file) {
            return include(context, file.getPath());
        }

        @Override
        public ConfigObject includeURL(ConfigIncludeContext context, URL url) {
            return refuseKind(url.toString());
        }

        @Override
        public ConfigObject includeResources(ConfigIncludeContext context, String name) {
            return refuseKind(name);
        }

        private ConfigObject refuseKind(String name) {
            return refuse(name, "only files can be included: write include \"FILE\"");
        }

        private ConfigObject refuse(String name, String why) {
            problems.add(from, lineOf(name), "cannot include " + Text.quote(name) + ": " + why);
            return ConfigFactory.empty().root();
        }

        /** The parser does not tell an includer the line. */
        private int lineOf(String name) {
            Matcher statement = Pattern.compile("(?m)^[^#\n]*?include[\\sa-z(]*\"" + Pattern.quote(name) + '"')
                    .matcher(text);
            return statement.find() ? lineAt(text, statement.start()) : 0;
        }
    }
}
