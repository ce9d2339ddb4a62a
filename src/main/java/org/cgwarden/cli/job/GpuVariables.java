package org.cgwarden.cli.job;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.usage.Gpus;

/** Tells a confined job's programs which GPUs they have. A driver counts only those that it can open, from 0. */
final class GpuVariables {
    private static final String CUDA = "CUDA_VISIBLE_DEVICES";
    private static final String ROCR = "ROCR_VISIBLE_DEVICES";

    /** The last is set only where a scheduler has set it. */
    static final List<String> NAMES = List.of(CUDA, ROCR, "GPU_DEVICE_ORDINAL");

    private GpuVariables() {}

    /** With {@code byIndex}, what a task brings is its scheduler's choice for it, which may be a part of the job's GPUs. */
    static Map<String, String> of(Gpus gpus, List<Gpu> node, Map<String, String> brought, boolean byIndex) {
        Map<String, String> variables = new LinkedHashMap<>();
        for (String name : gpus.confined() ? NAMES : List.<String>of()) {
            String before = brought.get(name);
            // HIP reads CUDA's variable too, so a node of one make has both list its GPUs.
            boolean mixed = node.stream().map(Gpu::isAmd).distinct().count() > 1;
            List<Gpu> open = node.stream()
                    .filter(gpu -> gpus.holds(gpu) && (!mixed || gpu.isAmd() == name.equals(ROCR)))
                    .sorted(Comparator.comparing(Gpu::bus))
                    .toList();
            List<String> places = Splitter.on(',')
                    .splitToStream(Strings.nullToEmpty(before))
                    .map(index -> Integer.toString(
                            Iterables.indexOf(open, gpu -> index.equals(Integer.toString(gpu.index())))))
                    .toList();
            if (byIndex && !places.contains("-1")) {
                variables.put(name, String.join(",", places));
            } else if (before == null ? name.equals(CUDA) || name.equals(ROCR) : !before.isEmpty()) {
                variables.put(
                        name,
                        IntStream.range(0, open.size())
                                .mapToObj(Integer::toString)
                                .collect(Collectors.joining(",")));
            }
        }
        return variables;
    }
}
