package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Ints;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.scheduling.Asked;
import org.jspecify.annotations.Nullable;

/**
 * How a partition grants a node to its jobs, as far as slurm.conf tells.
 *
 * @param step how many CPUs it grants at a time
 * @param wholeNodes whether each job has its nodes alone, whatever it asks for
 */
record SlurmPartition(int step, boolean wholeNodes, Asked.Most most) {
    static final SlurmPartition UNKNOWN = new SlurmPartition(1, false, Asked.Most.UNKNOWN);

    private static final String PER_CPU = "maxmempercpu";
    private static final String PER_NODE = "maxmempernode";
    private static final Pattern TIME =
            Pattern.compile("(?:([0-9]{1,6})-)?([0-9]{1,9})(?::([0-9]{1,2}))?(?::([0-9]{1,2}))?");

    static SlurmPartition of(SlurmConf conf, String name, String nodeName) {
        Map<String, String> partition = conf.definition("PartitionName", name);
        Map<String, String> node = conf.definition("NodeName", nodeName);
        Map<String, String> cluster = new HashMap<>();
        conf.lines().stream().filter(line -> !line.containsKey("partitionname")).forEach(cluster::putAll);
        Map<String, String> bounds = number(partition, PER_CPU) + number(partition, PER_NODE) > 0 ? partition : cluster;
        long socket = Math.max(1, number(node, "corespersocket"));
        long cores = socket
                * Math.max(
                        1, Math.max(number(node, "sockets"), number(node, "boards") * number(node, "socketsperboard")));
        long stated = number(node, "cpus");
        // A node with as many CPUs as cores counts no threads.
        long threads = stated == cores ? 1 : Math.max(1, number(node, "threadspercore"));
        String unit = partition
                .getOrDefault("selecttypeparameters", cluster.getOrDefault("selecttypeparameters", ""))
                .toLowerCase(Locale.ROOT);
        long memory = LongStream.of(
                        number(node, "realmemory") - number(node, "memspeclimit"),
                        number(bounds, PER_NODE),
                        number(bounds, PER_CPU) * (stated > 0 ? stated : cores * threads))
                .filter(mebibytes -> mebibytes > 1)
                .min()
                .orElse(0);
        return new SlurmPartition(
                Ints.saturatedCast(
                        unit.contains("cr_cpu") ? 1 : unit.contains("cr_socket") ? socket * threads : threads),
                conf.mentions("SelectType", "linear")
                        || "EXCLUSIVE".equalsIgnoreCase(partition.get("oversubscribe"))
                        || partition.getOrDefault("exclusive", "").matches("(?i)node|topo"),
                new Asked.Most(
                        size(memory), size(number(bounds, PER_CPU)), time(partition.getOrDefault("maxtime", ""))));
    }

    /** Zero if the key is missing, or holds a word such as UNLIMITED. */
    private static long number(Map<String, String> line, String key) {
        return Math.max(0, Objects.requireNonNullElse(Ints.tryParse(line.getOrDefault(key, "")), 0));
    }

    private static @Nullable Size size(long mebibytes) {
        return mebibytes == 0 ? null : Size.mebibytes(mebibytes);
    }

    /** Reads a time of Slurm's. The first number means hours after a day or in H:M:S, and otherwise minutes. */
    private static @Nullable Span time(String text) {
        Matcher time = TIME.matcher(text);
        if (!time.matches()) {
            return null;
        }
        long[] parts = IntStream.rangeClosed(1, 4)
                .mapToLong(group -> Long.parseLong(Objects.requireNonNullElse(time.group(group), "0")))
                .toArray();
        long seconds = time.group(1) == null && time.group(4) == null
                ? parts[1] * 60 + parts[2]
                : ((parts[0] * 24 + parts[1]) * 60 + parts[2]) * 60 + parts[3];
        return seconds == 0 ? null : Span.seconds(seconds);
    }
}
