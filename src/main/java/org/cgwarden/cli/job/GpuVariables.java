package org.cgwarden.cli.job;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.usage.Gpus;

/** Tells a confined job's programs which GPUs they have. A driver numbers only the GPUs that it can open, from 0. */
final class GpuVariables {
    private static final String CUDA = "CUDA_VISIBLE_DEVICES";
    private static final String ROCR = "ROCR_VISIBLE_DEVICES";
    private static final String ORDER = "CUDA_DEVICE_ORDER";
    private static final List<String> LISTS = List.of(CUDA, ROCR, "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK");

    static final List<String> NAMES =
            ImmutableList.<String>builder().addAll(LISTS).add(ORDER).build();

    private GpuVariables() {}

    /**
     * Corrects each list of GPUs that the program's environment has. It adds only the variable of the GPUs' own vendor,
     * because some programs refuse to start with two. Where the scheduler chose the GPUs, a task's list is the
     * scheduler's choice for that task, which may be only some of the job's GPUs.
     */
    static Map<String, String> of(Gpus gpus, List<Gpu> node, Map<String, String> brought, boolean byIndex) {
        Map<String, String> variables = new LinkedHashMap<>();
        List<Gpu> held = node.stream()
                .filter(gpus::holds)
                .sorted(Comparator.comparing(Gpu::bus).thenComparing(Gpu::minor))
                .toList();
        for (String name : gpus.confined() ? LISTS : List.<String>of()) {
            Predicate<Gpu> isVendors = gpu -> name.equals(gpu.isAmd() ? ROCR : CUDA);
            // HIP reads CUDA's variable too, so a variable of another vendor lists what the job has.
            List<Gpu> open = held.stream().anyMatch(isVendors)
                    ? held.stream().filter(isVendors).toList()
                    : held;
            String before = brought.get(name);
            if (before == null ? (held.isEmpty() ? node : held).stream().noneMatch(isVendors) : before.isEmpty()) {
                continue;
            }
            List<Integer> places = Splitter.on(',')
                    .splitToStream(Strings.nullToEmpty(before))
                    .map(word -> Iterables.indexOf(open, gpu -> isCalled(word, gpu, gpus, byIndex)))
                    .toList();
            if (places.contains(-1)) {
                variables.put(
                        name,
                        Joiner.on(',').join(IntStream.range(0, open.size()).iterator()));
                continue;
            }
            variables.put(name, Joiner.on(',').join(places));
            // CUDA would otherwise number the GPUs from the fastest one.
            if (name.equals(CUDA) && places.size() < open.size() && !brought.containsKey(ORDER)) {
                variables.put(ORDER, "PCI_BUS_ID");
            }
        }
        return variables;
    }

    /**
     * Whether the word names that GPU. A job of release 0.2.0 has no saved indexes: with {@code byIndex}, its words are
     * places in cgwarden's own list of GPUs.
     */
    private static boolean isCalled(String word, Gpu gpu, Gpus gpus, boolean byIndex) {
        return word.equals(gpu.uuid())
                || gpus.held().stream()
                        .filter(use -> use.isOf(gpu))
                        .map(use -> use.holding().number() == null && byIndex
                                ? Integer.valueOf(gpu.index())
                                : use.holding().schedulerIndex())
                        .anyMatch(index -> index != null && word.equals(index.toString()));
    }
}
