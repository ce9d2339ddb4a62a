package org.cgwarden;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.cgwarden.harness.Manual;
import org.junit.jupiter.api.Test;

/** Whatever the manual names exists, and whatever a record holds is in the manual. */
class ManualNamesTest {
    @Test
    void everyPageThatIsReferredToExists() throws IOException {
        String texts = Manual.pages().stream().map(Manual::text).collect(Collectors.joining())
                + textOf("src/main")
                + textOf("conf");

        assertThat(found("(cgwarden[-.a-z]*\\*?\\([157])\\)", texts))
                .map(reference -> reference.replaceFirst("\\*?\\(", "."))
                .hasSizeGreaterThan(10)
                .isSubsetOf(Manual.pages());
    }

    @Test
    void theReadmeLinksToEveryPage() {
        assertThat(found("\\(man/([-.a-z0-9]+)\\.adoc", Manual.text(Manual.README)))
                .containsExactlyInAnyOrderElementsOf(Manual.pages().stream()
                        .filter(page -> !page.equals(Manual.README))
                        .toList());
    }

    @Test
    void theInternalsNameOnlyClassesAndMembersThatExist() throws IOException {
        Map<String, File> classes = FileUtils.listFiles(new File("src"), new String[] {"java"}, true).stream()
                .collect(Collectors.toMap(
                        file -> file.getName().replace(".java", ""),
                        file -> file,
                        (one, other) -> one.getPath().startsWith("src/main") ? one : other));
        String source = textOf("src/main/java");

        assertThat(found("`([A-Z][a-z]\\w*(?:\\.\\w+)?)`", Manual.text("cgwarden-internals.7")))
                .hasSizeGreaterThan(40)
                .allSatisfy(name -> {
                    List<String> parts = Splitter.on('.').splitToList(name);
                    File file = classes.get(parts.get(0));
                    String declaration = file == null ? "(record|enum|interface) " + name : parts.get(parts.size() - 1);
                    assertThat(file == null ? source : Files.readString(file.toPath()))
                            .withFailMessage("the source has no %s", name)
                            .containsPattern("\\b" + declaration + "\\b");
                });
    }

    @Test
    void theRecordsPageNamesEveryKeyThatIsWritten() throws IOException {
        String json = "src/main/java/org/cgwarden/record/json/";
        String writers = textOf(json + "RecordEncoder.java") + textOf(json + "OriginJson.java");

        assertThat(found("(?:field|array|put)\\(\\s*\"([a-z_]+)\"", writers))
                .hasSizeGreaterThan(80)
                .isSubsetOf(found("[*`]([a-z_]+)[*`]", Manual.text("cgwarden-records.5")));
    }

    private static Set<String> found(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .collect(Collectors.toSet());
    }

    /** The text of a file, or of all files in a folder. */
    private static String textOf(String path) throws IOException {
        StringBuilder text = new StringBuilder();
        try (Stream<Path> files = Files.walk(Path.of(path))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                text.append(Files.readString(file, StandardCharsets.ISO_8859_1));
            }
        }
        return text.toString();
    }
}
