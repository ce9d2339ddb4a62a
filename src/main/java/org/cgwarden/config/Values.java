package org.cgwarden.config;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.policy.MinimumLimits;

/** Parsers for the values that only the configuration has. */
final class Values {
    private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_][A-Za-z0-9_]{0,127}");
    private static final Pattern NODE_NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}");
    private static final Size LEAST_FILE_SIZE = new Size(1024);

    private Values() {}

    static <K extends Enum<K> & Keyword> Function<String, K> keyword(Class<K> type) {
        return text -> Keyword.parse(type, text);
    }

    static boolean flag(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw refusal(text, "is neither true nor false: write one of them");
        };
    }

    static int slots(String text) {
        Integer slots = Ints.tryParse(text.strip());
        if (slots == null || slots < 1 || slots > CpuSet.CAPACITY) {
            throw refusal(text, "is not a number of slots: write a whole number from 1 to " + CpuSet.CAPACITY);
        }
        return slots;
    }

    static int mostSlots(String text) {
        return text.strip().equalsIgnoreCase("unlimited") ? Integer.MAX_VALUE : slots(text);
    }

    static int mostGpus(String text) {
        return text.strip().equalsIgnoreCase("unlimited") ? Integer.MAX_VALUE : Gpu.parseCount(text);
    }

    static Path directory(String text) {
        try {
            Path path = Path.of(Text.checkedName("path", text, 1024).strip());
            if (!path.isAbsolute()) {
                throw refusal(text, "is not an absolute path: begin it with /");
            }
            return path;
        } catch (InvalidPathException e) {
            throw refusal(text, "is not a path in this locale: use ASCII letters");
        }
    }

    static String cgroup(String text) {
        String path = Text.checkedName("cgroup", text, 1024).strip();
        if (Splitter.on('/').splitToStream(path).anyMatch(part -> part.equals(".") || part.equals(".."))) {
            throw refusal(text, "is not a cgroup's path: write it without . and .., like /batch");
        }
        return path;
    }

    /** The name must be safe in a file name, since it names the node's file in the archive. */
    static String nodeName(String text) {
        if (!NODE_NAME.matcher(text.strip()).matches()) {
            throw refusal(text, "is not a node name: use up to 128 letters, digits and _ . -");
        }
        return text.strip();
    }

    /**
     * A user or a group. A pattern, or several names in one string, is refused because it would silently match nothing.
     */
    static String name(String text) {
        String name = Text.checkedName("name", text, 256).strip();
        if (name.contains(",") || name.contains("*")) {
            throw refusal(text, "is not one name: write exact names in a list, like [first, second]");
        }
        return name;
    }

    /** A name, in which a star stands for any text. */
    static List<String> pattern(String text) {
        String name = Text.checkedName("name", text, 256).strip();
        if (name.contains(",")) {
            throw refusal(text, "is not one name: write patterns or exact names in a list, like [first, second]");
        }
        return List.of(name);
    }

    /** A pattern, or ranges of nodes as Slurm writes them. */
    static List<String> nodes(String text) {
        List<String> names = text.contains("[") ? new HostList(text.strip()).names() : pattern(text);
        if (names.isEmpty()) {
            throw refusal(text, "is not a list of nodes: write it like \"gpu[01-16]\" or \"gpu*\"");
        }
        return names;
    }

    static LocalDate day(String text) {
        try {
            return LocalDate.parse(text.strip());
        } catch (DateTimeParseException e) {
            throw refusal(text, "is not a day: write year, month and day, like 2027-01-15");
        }
    }

    static String variable(String text) {
        String name = text.strip();
        if (!VARIABLE.matcher(name).matches() || name.startsWith("CGWARDEN_")) {
            throw refusal(text, "cannot be set: use letters, digits and _, not beginning with a digit or CGWARDEN_");
        }
        return name;
    }

    static Size finiteSize(String text) {
        Size size = Size.parse(text);
        if (size.isUnlimited()) {
            throw refusal(text, "is not possible here: write a size, like 2G");
        }
        return size;
    }

    /** The admin may mean a bare number as a share, so the refusal offers a percentage too. */
    static Size reservedSize(String text) {
        String number = text.strip();
        if (number.matches("[0-9]{0,2}(\\.[0-9]{1,6})?") && number.matches(".*[1-9].*")) {
            BigDecimal value = new BigDecimal(number);
            BigDecimal percent = value.compareTo(BigDecimal.ONE) < 0 ? value.movePointRight(2) : value;
            throw refusal(
                    text,
                    "has no unit: write " + percent.toPlainString() + "% for a share of the memory, or a size like 4G");
        }
        return finiteSize(text);
    }

    static double percent(String text) {
        String number = text.strip().replaceFirst("\\s*%$", "");
        if (!number.matches("[0-9]{1,2}(\\.[0-9]{1,6})?")) {
            throw refusal(text, "is not a share of the memory: write less than 100%, like 5%");
        }
        return Double.parseDouble(number);
    }

    /** Returns a share from 0 to 1. The % sign is required, since 0.5 could mean a half. */
    static double share(String text) {
        if (!text.matches("\\s*[0-9]{1,2}(\\.[0-9]{1,6})?\\s*%\\s*")) {
            throw refusal(text, "is not a percentage: write less than 100%, like 5%");
        }
        return percent(text) / 100;
    }

    /** A refusal does not quote the URL, which may hold a password. */
    static String databaseUrl(String text) {
        String url = text.strip();
        if (!url.startsWith("jdbc:postgresql:") || !url.equals(Text.printable(url))) {
            throw Refusal.ofRequest("write it in quotes, like \"jdbc:postgresql://HOST/DATABASE\"");
        }
        if (url.matches("(?i).*[?&](ssl)?password=.*|[^?]*//[^/]*@.*")) {
            throw Refusal.ofRequest("every user can read this file: take the password out, and set password-file");
        }
        return url;
    }

    static Size fileSize(String text) {
        Size size = finiteSize(text);
        if (LEAST_FILE_SIZE.exceeds(size)) {
            throw refusal(text, "is too small: write 1K or more");
        }
        return size;
    }

    static Span timeout(String text) {
        Span span = MinimumLimits.time(Span.parse(text));
        if (span.isUnlimited()) {
            throw refusal(text, "would let a hook hang: write a time, like 5s");
        }
        return span;
    }

    static InetSocketAddress address(String text) {
        String advice = "is not an address: write \"HOST:PORT\" in quotes, like \"127.0.0.1:9306\"";
        try {
            HostAndPort address = HostAndPort.fromString(text.strip());
            if (address.getHost().isEmpty() || address.getPortOrDefault(0) == 0) {
                throw refusal(text, advice);
            }
            return InetSocketAddress.createUnresolved(address.getHost(), address.getPort());
        } catch (IllegalArgumentException e) {
            throw refusal(text, advice);
        }
    }

    private static Refusal refusal(String text, String why) {
        return Refusal.ofRequest(Text.quote(text) + " " + why);
    }
}
