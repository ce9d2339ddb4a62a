package org.cgwarden.scheduler.lsf;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.scheduler.SchedulerText;

/** LSF's configuration files, which are all lines of {@code KEY = value}. */
final class LsfFiles {
    private static final Pattern PAIR = Pattern.compile("(?m)^[ \\t]*+(?:export )?(\\w++)[ \\t]*+=(.*)");
    private static final Pattern QUEUE =
            Pattern.compile("(?ims)^[ \\t]*begin[ \\t]+queue\\b(.*?)^[ \\t]*end[ \\t]+queue");

    private LsfFiles() {}

    /** Empty if the file cannot be read. */
    static Optional<Map<String, String>> settings(Path file) {
        return text(file).map(LsfFiles::pairs);
    }

    static Optional<List<Map<String, String>>> queues(Path file) {
        return text(file)
                .map(text -> QUEUE.matcher(text)
                        .results()
                        .map(queue -> pairs(queue.group(1)))
                        .toList());
    }

    /** Whether the file includes other files, which this class does not read. */
    static boolean includesOthers(Path file) {
        return SchedulerText.read(file)
                .filter(Pattern.compile("(?im)^#include\\b").asPredicate())
                .isPresent();
    }

    /** The directory of lsb.queues, unless several clusters share {@code LSB_CONFDIR}. */
    static Optional<Path> batchDirectory(Map<String, String> conf) {
        // The forks keep lsb.queues directly in LSB_CONFDIR.
        if (conf.containsKey("LSB_CONFDIR") && new File(conf.get("LSB_CONFDIR"), "lsb.queues").isFile()) {
            return Optional.of(Path.of(conf.get("LSB_CONFDIR")));
        }
        List<Path> found = Stream.ofNullable(conf.get("LSB_CONFDIR"))
                .flatMap(directory -> Stream.ofNullable(new File(directory).listFiles()))
                .flatMap(Stream::of)
                .map(cluster -> cluster.toPath().resolve("configdir"))
                .filter(Files::isDirectory)
                .toList();
        return found.size() == 1 ? Optional.of(found.get(0)) : Optional.empty();
    }

    private static Map<String, String> pairs(String text) {
        Map<String, String> pairs = new HashMap<>();
        PAIR.matcher(text)
                .results()
                .forEach(pair -> pairs.put(
                        pair.group(1).toUpperCase(Locale.ROOT),
                        pair.group(2).strip().replaceFirst("^\"([^\"]*)\"$", "$1")));
        return pairs;
    }

    private static Optional<String> text(Path file) {
        return SchedulerText.read(file).map(text -> text.replaceAll("#.*", "").replaceAll("\\\\\\R", " "));
    }
}
