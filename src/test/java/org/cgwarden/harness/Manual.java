package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The README and the manual, from which tests take their examples, so that an example cannot go stale. */
public final class Manual {
    public static final String README = "README.md";

    /** What differs from run to run: times, shares, ids, and sizes other than a limit. */
    private static final Pattern FIGURE = Pattern.compile("[0-9.]+ m?s\\b|CPUs? [0-9][0-9,-]*|[0-9]+%"
            + "|(?<=job |report )(run-)?[0-9a-f]+|(?<!of |limit |[0-9.])[0-9.]+ MiB|(?<=less: --mem=)[0-9]+M");

    private Manual() {}

    /** The names of all pages, such as {@code cgwarden.conf.5}, and of the README. */
    public static List<String> pages() {
        return Stream.concat(
                        Stream.of(Project.ROOT.resolve("man").toFile().list()).map(file -> file.replace(".adoc", "")),
                        Stream.of(README))
                .sorted()
                .toList();
    }

    public static String text(String page) {
        try {
            return Files.readString(Project.ROOT.resolve(page.equals(README) ? README : "man/" + page + ".adoc"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The page's examples in that language, in their order. */
    public static List<String> examples(String page, String language) {
        String block = page.equals(README) ? "(?s)```%s\n(.*?)```" : "(?s)\\[source,%s]\n----\n(.*?)----\n";
        return Pattern.compile(block.formatted(Pattern.quote(language)))
                .matcher(text(page))
                .results()
                .map(found -> found.group(1))
                .toList();
    }

    /** The page's only example in that language, with the paths that the hooks have on a test's node. */
    public static String example(String page, String language) {
        return Iterables.getOnlyElement(examples(page, language)).replace("/usr/lib/cgwarden", Node.TREE);
    }

    /** The commands of an example that shows a terminal. */
    public static List<String> typedIn(String example) {
        return example.lines()
                .filter(line -> line.startsWith("$ "))
                .map(line -> line.substring(2))
                .toList();
    }

    /** Checks that the output has the example's lines, in their order. A busy machine may add lines of its own. */
    public static void expectShown(String example, String output) {
        List<String> shown = comparable(example).stream()
                .filter(line -> !line.startsWith("$ ") && !line.equals("..."))
                .toList();
        assertThat(shown).isNotEmpty();
        assertThat(comparable(output)).containsSubsequence(shown);
    }

    /** Joins wrapped lines, and leaves out charts and figures. */
    public static List<String> comparable(String text) {
        return text.replaceAll("\n {10}", " ")
                .lines()
                .filter(line -> !line.matches(".*[▁-█].*"))
                .map(line -> FIGURE.matcher(line.replaceAll(" +", " ")).replaceAll("N"))
                .toList();
    }
}
