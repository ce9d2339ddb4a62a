package org.cgwarden.lifecycle;

import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Asked;
import org.jspecify.annotations.Nullable;

/**
 * What the variables of a joining process say. The owner sets them, so they are not trusted.
 *
 * @param threads its OMP_NUM_THREADS
 * @param warnings what the job's record must say of the process
 * @param memory the memory that the job asked for, by Slurm's variables; some may be inherited from the job that
 *     submitted it
 */
public record JoinOptions(
        @Nullable OnOom onOom,
        @Nullable Integer threads,
        List<Warning> warnings,
        List<Asked.Memory> memory,
        Wishes wishes) {
    public static final JoinOptions NONE = new JoinOptions(null, null, null);

    public static final String ON_OOM = "CGWARDEN_ON_OOM";
    public static final String WARN = "CGWARDEN_WARN";
    public static final String RERUNS = "CGWARDEN_RERUNS";
    public static final String THREADS = "OMP_NUM_THREADS";
    private static final Map<String, Asked.Per> MEMORY = Map.of(
            "SLURM_MEM_PER_NODE",
            Asked.Per.NODE,
            "SLURM_MEM_PER_CPU",
            Asked.Per.CPU,
            "SLURM_MEM_PER_GPU",
            Asked.Per.GPU);
    public static final Set<String> VARIABLES =
            Set.copyOf(Sets.union(Set.of(ON_OOM, THREADS, WARN, RERUNS), MEMORY.keySet()));

    /** What the owner has asked cgwarden for at submission. */
    public record Wishes(@Nullable EarlySignal signal, int reruns) {
        static final Wishes NONE = new Wishes(null, 0);
    }

    public JoinOptions(@Nullable OnOom onOom, @Nullable Integer threads, @Nullable Warning warning) {
        this(onOom, threads, Stream.ofNullable(warning).toList(), List.of(), Wishes.NONE);
    }

    /** From a process's variables. A bad value is no reason to fail a job that has waited in a queue. */
    public static JoinOptions of(Map<String, String> variables) {
        Integer threads = Ints.tryParse(
                variables.getOrDefault(THREADS, "").split(",", 2)[0].strip());
        List<Warning> ignored = new ArrayList<>();
        OnOom onOom = parse(
                variables.get(ON_OOM),
                word -> Keyword.parse(OnOom.class, word),
                () -> ignored.add(Warning.ON_OOM_IGNORED));
        EarlySignal signal = parse(variables.get(WARN), EarlySignal::parse, () -> ignored.add(Warning.WARN_IGNORED));
        Integer reruns = parse(variables.get(RERUNS), Reruns::parse, () -> ignored.add(Warning.RERUNS_IGNORED));
        return new JoinOptions(
                onOom,
                threads,
                List.copyOf(ignored),
                memory(variables),
                new Wishes(signal, reruns == null ? 0 : reruns));
    }

    private static <T> @Nullable T parse(@Nullable String value, Function<String, T> parser, Runnable ifBad) {
        try {
            return value == null || value.isBlank() ? null : parser.apply(value);
        } catch (Refusal bad) {
            ifBad.run();
            return null;
        }
    }

    private static List<Asked.Memory> memory(Map<String, String> variables) {
        return MEMORY.entrySet().stream()
                .filter(name -> variables.getOrDefault(name.getKey(), "").matches("[1-9][0-9]{0,8}"))
                .map(name ->
                        new Asked.Memory(Size.mebibytes(Long.parseLong(variables.get(name.getKey()))), name.getValue()))
                .toList();
    }

    /** Merges the options of two steps that run together. If either asks to outlive an OOM kill, the job does. */
    public JoinOptions and(JoinOptions other) {
        return new JoinOptions(
                onOom == OnOom.PROCESS || other.onOom == null ? onOom : other.onOom,
                threads == null ? other.threads : threads,
                Stream.concat(warnings.stream(), other.warnings.stream())
                        .distinct()
                        .toList(),
                memory.isEmpty() ? other.memory : memory,
                wishes.equals(Wishes.NONE) ? other.wishes : wishes);
    }
}
