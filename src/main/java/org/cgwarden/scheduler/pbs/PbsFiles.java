package org.cgwarden.scheduler.pbs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads the files of OpenPBS. What cannot be read is empty. */
final class PbsFiles {
    private static final Pattern SETTING = Pattern.compile("(?m)^\\h*([$\\w]+)(?:\\h*=|\\h)\\h*([^#\\r\\n]*)");

    private PbsFiles() {}

    /** Lines of {@code NAME=value} or {@code $name value}, by their names in lower case. The last one counts. */
    static Map<String, String> settings(Path file) {
        return SETTING.matcher(text(file).orElse(""))
                .results()
                .collect(Collectors.toMap(
                        line -> line.group(1).toLowerCase(Locale.ROOT),
                        line -> line.group(2).strip().replaceAll("^[\"']|[\"']$", ""),
                        (earlier, later) -> later));
    }

    static Optional<String> text(Path file) {
        try {
            return Files.isRegularFile(file)
                    ? Optional.of(new String(Files.readAllBytes(file), UTF_8).replace("\uFEFF", ""))
                    : Optional.empty();
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }
}
