package org.cgwarden.scheduler;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads the forms in which schedulers write their files and their answers. */
public final class SchedulerText {
    private SchedulerText() {}

    /** The text of a configuration file. Empty if it cannot be read, or is a pipe or a device, which could hang. */
    public static Optional<String> read(Path file) {
        try {
            return Files.isRegularFile(file)
                    ? Optional.of(new String(Files.readAllBytes(file), UTF_8).replace("\uFEFF", ""))
                    : Optional.empty();
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    /** Each {@code key=value} between separators, in order. */
    public static List<Map.Entry<String, String>> pairs(String text, char separator) {
        return Splitter.on(separator)
                .splitToStream(text)
                .map(Splitter.on('=').limit(2).trimResults()::splitToList)
                .filter(pair -> pair.size() == 2)
                .map(pair -> Map.entry(pair.get(0), pair.get(1)))
                .toList();
    }

    /** The same pairs by key. Where a key comes twice, the first value counts. */
    public static Map<String, String> byKey(String text, char separator) {
        return pairs(text, separator).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, (first, second) -> first));
    }

    /**
     * The values of the first JSON object in a program's output, by paths such as {@code /jobs/0/job_id}. Empty if the
     * output holds no whole object.
     */
    public static Map<String, String> json(String output) {
        Map<String, String> values = new HashMap<>();
        try (JsonParser parser = new JsonFactory().createParser(output.substring(Math.max(0, output.indexOf('{'))))) {
            JsonToken token;
            while ((token = parser.nextToken()) != null
                    && !parser.getParsingContext().inRoot()) {
                if (token.isScalarValue()) {
                    values.put(parser.getParsingContext().pathAsPointer().toString(), parser.getText());
                }
            }
            return values;
        } catch (IOException notJson) {
            return Map.of();
        }
    }
}
