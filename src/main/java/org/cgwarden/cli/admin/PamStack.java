package org.cgwarden.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.primitives.Ints;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One phase of a PAM service, read and followed as Linux-PAM does. No module is run. */
record PamStack(List<Line> lines) {
    private static final List<String> DIRECTORIES = List.of("etc/pam.d", "usr/lib/pam.d", "usr/etc/pam.d");
    private static final int MOST_INCLUDES = 15;
    private static final Pattern WORD = Pattern.compile("\\[((?:\\\\]|[^]])*)]?|[^ \t]+");
    private static final Pattern CHOICE =
            Pattern.compile("([a-z_]+)\\s*=\\s*(ok|done|bad|die|ignore|reset|0*[1-9][0-9]{0,8})");
    private static final Map<String, String> CONTROLS = Map.of(
            "required", "success=ok new_authtok_reqd=ok ignore=ignore default=bad",
            "requisite", "success=ok new_authtok_reqd=ok ignore=ignore default=die",
            "optional", "success=ok new_authtok_reqd=ok default=ignore",
            "sufficient", "success=done new_authtok_reqd=done default=ignore");

    static final String SUCCESS = "success";

    /** sshd lets such a user in, to change the password. */
    static final String EXPIRED = "new_authtok_reqd";

    /** @param words the type, the control, the module and its arguments */
    record Line(Path file, int number, List<String> words, List<Line> substack) {
        String word(int index) {
            return index < words.size() ? words.get(index) : "";
        }

        boolean runs(String module) {
            return word(2).equals(module) || word(2).endsWith("/" + module);
        }

        List<String> arguments() {
            return words.stream().skip(3).toList();
        }

        Stream<Line> withSubstack() {
            return Stream.concat(Stream.of(this), substack.stream().flatMap(Line::withSubstack));
        }

        String place() {
            return file + ":" + number;
        }

        boolean hasKnownControl() {
            return word(1).equalsIgnoreCase("substack")
                    || CHOICE.matcher(choices()).replaceAll("").isBlank();
        }

        private String choices() {
            return CONTROLS.getOrDefault(Ascii.toLowerCase(word(1)), word(1));
        }

        /** The action for each result of the module. If PAM cannot parse the control, it takes every result for bad. */
        Map<String, String> actions() {
            Map<String, String> actions = new LinkedHashMap<>();
            if (hasKnownControl()) {
                CHOICE.matcher(choices()).results().forEach(choice -> actions.put(choice.group(1), choice.group(2)));
            }
            actions.putIfAbsent("default", "bad");
            actions.putIfAbsent(SUCCESS, actions.get("default"));
            actions.putIfAbsent(EXPIRED, actions.get("default"));
            return actions;
        }
    }

    /** The outcome of the lines so far. After a failure, the result of the first failure stands. */
    private record Outcome(Optional<String> result, boolean failed) {
        Outcome after(String next, String action) {
            return switch (action) {
                case "ok", "done" ->
                    !failed && result.orElse(SUCCESS).equals(SUCCESS) ? new Outcome(Optional.of(next), false) : this;
                case "bad", "die" ->
                    failed ? this : new Outcome(Optional.of(next).filter(EXPIRED::equals), true);
                default -> this;
            };
        }
    }

    /** @param skipper the line that made this way skip the watched line, or that overruled the watched line */
    private record Way(Outcome outcome, Optional<Line> skipper) {}

    /** Throws if a file cannot be read. */
    static PamStack read(Path root, String service, String phase) throws IOException {
        return new PamStack(load(root, service, phase, 0));
    }

    private static List<Line> load(Path root, String name, String phase, int depth) throws IOException {
        Path file = DIRECTORIES.stream()
                .map(directory -> root.resolve(directory).resolve(name))
                .filter(Files::exists)
                .findFirst()
                .orElse(root.resolve(DIRECTORIES.get(0)).resolve(name));
        if (depth > MOST_INCLUDES) {
            throw new FileSystemException(file.toString(), null, "the includes form a loop");
        }
        List<Line> stack = new ArrayList<>();
        for (Line line : linesOf(file)) {
            // @include is Debian's.
            if (line.word(0).equalsIgnoreCase("@include")) {
                stack.addAll(load(root, line.word(1), phase, depth + 1));
            } else if (line.word(0).replaceFirst("^-", "").equalsIgnoreCase(phase)) {
                switch (Ascii.toLowerCase(line.word(1))) {
                    case "include" -> stack.addAll(load(root, line.word(2), phase, depth + 1));
                    case "substack" ->
                        stack.add(new Line(file, line.number, line.words, load(root, line.word(2), phase, depth + 1)));
                    default -> stack.add(line);
                }
            }
        }
        return stack;
    }

    /** One file's lines, of every phase. A carriage return is part of a word, as it is for PAM. */
    static List<Line> linesOf(Path file) throws IOException {
        List<Line> lines = new ArrayList<>();
        StringBuilder pending = new StringBuilder();
        int number = 0;
        int first = 0;
        for (String text : Splitter.on('\n').split(new String(Files.readAllBytes(file), UTF_8))) {
            number++;
            String code = text.replaceFirst("(?s)#.*", "");
            if (code.isBlank()) {
                continue;
            }
            first = pending.isEmpty() ? number : first;
            String continued = code.replaceFirst("\\\\[ \t]*$", " ");
            pending.append(continued);
            if (continued.equals(code)) {
                List<String> words = WORD.matcher(pending)
                        .results()
                        .map(word -> Objects.requireNonNullElse(word.group(1), word.group()))
                        .toList();
                lines.add(new Line(file, first, words, List.of()));
                pending.setLength(0);
            }
        }
        return lines;
    }

    /** All lines with those of their substacks, in the order in which they run. */
    List<Line> all() {
        return lines.stream().flatMap(Line::withSubstack).toList();
    }

    /**
     * Finds the ways in which the phase can end with one of the results. For each way, it gives the line that skips
     * {@code watched}, if a line does.
     *
     * @param known a module's result where that is known. Any other module may give any result
     */
    Set<Optional<Line>> waysTo(Set<String> results, Line watched, Function<Line, Optional<String>> known) {
        Walk walk = new Walk(watched, all().subList(0, all().indexOf(watched)), known);
        return walk.through(lines, new Way(new Outcome(Optional.empty(), false), Optional.empty())).stream()
                .filter(way -> way.outcome.result.filter(results::contains).isPresent())
                .map(Way::skipper)
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    private record Walk(Line watched, List<Line> earlier, Function<Line, Optional<String>> known) {
        Set<Way> through(List<Line> stack, Way entry) {
            SetMultimap<Integer, Way> arriving = LinkedHashMultimap.create();
            arriving.put(0, entry);
            for (int at = 0; at < stack.size(); at++) {
                Line line = stack.get(at);
                for (Way way : arriving.removeAll(at)) {
                    if (line.word(1).equalsIgnoreCase("substack")) {
                        arriving.putAll(at + 1, through(line.substack, way));
                        continue;
                    }
                    Map<String, String> actions = line.actions();
                    for (String result : resultOf(line).map(Set::of).orElse(actions.keySet())) {
                        String action = actions.getOrDefault(result, actions.getOrDefault("default", "bad"));
                        Outcome outcome = action.equals("reset") ? entry.outcome : way.outcome.after(result, action);
                        boolean ends = action.equals("die") || (action.equals("done") && !outcome.failed);
                        int wanted =
                                ends ? stack.size() : at + 1 + Objects.requireNonNullElse(Ints.tryParse(action), 0);
                        int next = Math.min(wanted, stack.size());
                        boolean skips =
                                holdsWatched(stack.subList(at + 1, next)) || overrules(line, way.outcome, outcome);
                        // A jump beyond the end is a failure.
                        arriving.put(
                                next,
                                new Way(
                                        wanted > next ? new Outcome(Optional.empty(), true) : outcome,
                                        skips ? Optional.of(line) : way.skipper));
                    }
                }
            }
            return arriving.get(stack.size());
        }

        private boolean holdsWatched(List<Line> part) {
            return part.stream().flatMap(Line::withSubstack).anyMatch(watched::equals);
        }

        /**
         * Whether an earlier line fails with a result that no later failure replaces, as pam_sss does for an expired
         * password.
         */
        private boolean overrules(Line line, Outcome before, Outcome after) {
            return !before.failed && after.failed && after.result.isPresent() && earlier.contains(line);
        }

        private Optional<String> resultOf(Line line) {
            if (line.runs("pam_permit.so") || line.runs("pam_deny.so")) {
                return Optional.of(line.runs("pam_permit.so") ? SUCCESS : "auth_err");
            }
            return known.apply(line);
        }
    }
}
