package org.cgwarden.linux.gpu;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.tools.TimedCalls;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds a node's NVIDIA and AMD GPUs. It opens no device. */
public final class GpuFinder {
    private static final Logger LOG = LoggerFactory.getLogger(GpuFinder.class);
    private static final Pattern NVIDIA = Pattern.compile("nvidia([0-9]{1,3})");
    private static final Pattern RENDER = Pattern.compile("renderD([0-9]{1,6})");

    private static final String AMD = "0x1002";
    private static final int TYPE = 0170000;
    private static final int CHARACTER_DEVICE = 020000;

    /** What NVIDIA's driver tells of one GPU. */
    private record Card(String bus, @Nullable String uuid) {}

    private final Path root;
    private final TimedCalls<Map<Integer, Card>> driver = new TimedCalls<>("gpu-list", 1);

    public GpuFinder(Path root) {
        this.root = root;
    }

    /** The GPUs at the listed paths. If the list is empty, all GPUs, in the order of their numbers. */
    public List<Gpu> find(List<Path> listed) {
        Map<Integer, Card> cards = driver.start(root, this::cards)
                .tryAwait(Span.seconds(1))
                .orElseGet(() -> {
                    LOG.warn("NVIDIA's driver does not list its GPUs, so their UUIDs and nearest CPUs are unknown");
                    return Map.of();
                });
        Map<String, Path> computing = amdComputeNodes();
        List<Path> devices = listed.isEmpty() ? all(cards.keySet(), computing) : listed;
        List<Gpu> found = new ArrayList<>();
        for (int index = 0; index < devices.size() && index < Gpu.MOST; index++) {
            describe(index, devices.get(index), cards, computing)
                    .filter(gpu ->
                            found.stream().noneMatch(other -> other.number().equals(gpu.number())))
                    .ifPresent(found::add);
        }
        return List.copyOf(found);
    }

    /**
     * Uses the driver's list too, because NVIDIA's device files may be created only when a program first needs them.
     */
    private List<Path> all(Set<Integer> cards, Map<String, Path> computing) {
        Stream<Path> nvidia = Stream.concat(cards.stream(), numbersIn("dev", NVIDIA))
                .distinct()
                .sorted()
                .map(minor -> root.resolve("dev/nvidia" + minor));
        Stream<Path> amd = numbersIn("dev/dri", RENDER)
                .sorted()
                .map(minor -> root.resolve("dev/dri/renderD" + minor))
                .filter(node -> computing.containsKey(node.toFile().getName())
                        || KernelFiles.readOrEmpty(drm(node.toFile().getName()).resolve("vendor"))
                                .equals(AMD));
        return Stream.concat(nvidia, amd).toList();
    }

    private Optional<Gpu> describe(int index, Path device, Map<Integer, Card> cards, Map<String, Path> computing) {
        Matcher name = NVIDIA.matcher(device.toFile().getName());
        Long number = numberOf(device);
        if (number == null && !(name.matches() && cards.containsKey(Integer.valueOf(name.group(1))))) {
            LOG.warn("{} is not a character device, so no job gets it", device);
            return Optional.empty();
        }
        int major = number == null ? Gpu.NVIDIA_MAJOR : major(number);
        int minor = number == null ? Integer.parseInt(name.group(1)) : minor(number);
        Card card = major == Gpu.NVIDIA_MAJOR ? cards.get(minor) : null;
        if (card != null) {
            return Optional.of(new Gpu(
                    index,
                    device.toString(),
                    major,
                    minor,
                    card.uuid,
                    card.bus,
                    near(root.resolve("sys/bus/pci/devices/" + card.bus))));
        }
        String node =
                major == Gpu.RENDER_MAJOR ? "renderD" + minor : device.toFile().getName();
        String id = KernelFiles.readOrEmpty(drm(node).resolve("unique_id"));
        return Optional.of(new Gpu(
                index,
                device.toString(),
                major,
                minor,
                id.isEmpty() ? null : "GPU-" + id,
                "",
                near(computing.getOrDefault(node, drm(node)))));
    }

    /** Whether the file is that GPU's device, under any path. */
    public static boolean isAt(Gpu gpu, Path file) {
        Long number = numberOf(file);
        return number != null && major(number) == gpu.major() && minor(number) == gpu.minor();
    }

    private static int major(long number) {
        return (int) (number >> 8 & 0xfff);
    }

    private static int minor(long number) {
        return (int) ((number & 0xff) | (number >> 12 & 0xfff00));
    }

    /**
     * The render nodes on which AMD's driver computes, each with its PCI device. The node of a GPU's partition has no
     * vendor file, and exists even while the partition does not. The driver puts the partition's number in place of the
     * PCI function, so the path here always has function 0.
     */
    private Map<String, Path> amdComputeNodes() {
        Map<String, Path> found = new HashMap<>();
        Path nodes = root.resolve("sys/class/kfd/kfd/topology/nodes");
        for (String name : KernelFiles.names(nodes).toList()) {
            Map<String, Long> node = KernelFiles.table(KernelFiles.readOrEmpty(nodes.resolve(name + "/properties")));
            long place = node.getOrDefault("location_id", 0L);
            if (node.getOrDefault("simd_count", 0L) > 0) {
                found.put(
                        "renderD" + node.get("drm_render_minor"),
                        root.resolve("sys/bus/pci/devices/%04x:%02x:%02x.0"
                                .formatted(node.getOrDefault("domain", 0L), place >> 8 & 0xff, place >> 3 & 0x1f)));
            }
        }
        return found;
    }

    private Map<Integer, Card> cards() {
        Map<Integer, Card> cards = new HashMap<>();
        for (String bus :
                KernelFiles.names(root.resolve("proc/driver/nvidia/gpus")).toList()) {
            String text = KernelFiles.readOrEmpty(root.resolve("proc/driver/nvidia/gpus/" + bus + "/information"));
            String minor = match("Device Minor:\\s*([0-9]{1,3})", text);
            if (minor != null && match("GPU Excluded:\\s*(Yes)", text) == null) {
                cards.put(
                        Integer.valueOf(minor),
                        new Card(bus.toLowerCase(Locale.ROOT), match("GPU UUID:\\s*(GPU-[0-9a-f-]+)", text)));
            }
        }
        return cards;
    }

    private static @Nullable String match(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .findFirst()
                .map(found -> found.group(1))
                .orElse(null);
    }

    private static @Nullable Long numberOf(Path device) {
        try {
            Map<String, Object> found = Files.readAttributes(device, "unix:mode,rdev");
            return ((Integer) Objects.requireNonNull(found.get("mode")) & TYPE) == CHARACTER_DEVICE
                    ? (Long) found.get("rdev")
                    : null;
        } catch (IOException missing) {
            return null;
        }
    }

    private Path drm(String node) {
        return root.resolve("sys/class/drm/" + node + "/device");
    }

    private static CpuSet near(Path pciDevice) {
        return CpuSet.parse(KernelFiles.readOrEmpty(pciDevice.resolve("local_cpulist")));
    }

    private Stream<Integer> numbersIn(String directory, Pattern name) {
        return KernelFiles.names(root.resolve(directory))
                .map(name::matcher)
                .filter(Matcher::matches)
                .map(found -> Integer.valueOf(found.group(1)));
    }
}
