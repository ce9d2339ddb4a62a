package org.cgwarden.record.json;

import com.google.common.collect.Maps;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.job.Warning.Kind;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;

/** A record stores warnings, details and sources only as text. This class turns such a text back into its value. */
public final class StoredTexts {
    /** How warnings begin, in any release. When you reword a warning, add its new beginning and keep the old one. */
    private static final Map<String, Kind> WARNINGS = Map.ofEntries(
            Map.entry("its state could not be read", Kind.STATE_LOST),
            Map.entry("part of it ran while no agent could count it", Kind.PARTLY_SEEN),
            Map.entry("no agent saw it end", Kind.END_UNSEEN),
            Map.entry("a step may have ended unseen", Kind.KILLS_UNSEEN),
            Map.entry("the length of a suspension is unknown", Kind.SUSPENSION_UNSEEN),
            Map.entry("a process left its cgroups", Kind.ESCAPED),
            Map.entry("a process stays in ", Kind.LEFT_OUTSIDE),
            Map.entry("its CPU counter gave an impossible reading", Kind.BAD_CPU_READING),
            Map.entry("CGWARDEN_ON_OOM is ignored", Kind.ON_OOM_IGNORED),
            Map.entry("CGWARDEN_WARN is ignored", Kind.WARN_IGNORED),
            Map.entry("CGWARDEN_RERUNS is ignored", Kind.RERUNS_IGNORED),
            Map.entry("it is bound only by affinity", Kind.LOOSELY_BOUND),
            Map.entry("cgwarden could not tell which GPUs", Kind.GPUS_UNKNOWN),
            Map.entry("OMP_NUM_THREADS is ", Kind.TOO_MANY_THREADS),
            Map.entry("its memory limit of ", Kind.MEMORY_LIMIT_NOT_HELD),
            Map.entry("its memory limit was changed from outside", Kind.MEMORY_CHANGED),
            Map.entry("its process limit was changed from outside", Kind.PIDS_CHANGED),
            Map.entry("its set of CPUs was changed from outside", Kind.CPUS_CHANGED));

    private static final Map<String, Source> SOURCES = Stream.of(Scheduler.values())
            .flatMap(scheduler -> Stream.of(Source.of(scheduler), Source.cgroupOf(scheduler)))
            .collect(Collectors.toUnmodifiableMap(Source::text, source -> source));

    private StoredTexts() {}

    static Warning warning(String text) {
        Kind kind = WARNINGS.entrySet().stream()
                .filter(known -> text.startsWith(known.getKey()))
                .map(Map.Entry::getValue)
                .findAny()
                .orElse(Kind.OTHER);
        return Warning.worded(kind, text);
    }

    /** How the warnings of that kind begin, in any release. */
    public static Set<String> beginningsOf(Kind kind) {
        return Maps.filterValues(WARNINGS, kind::equals).keySet();
    }

    static Detail detail(String text) {
        if (text.equals("its time ran out")) {
            return Detail.TIMED_OUT;
        }
        // The reason that someone gave to cgwarden kill may hold any words, " limit" included.
        if (text.contains(" limit") && !(text.startsWith("by ") && text.contains(Detail.REASON_FOLLOWS))) {
            return new Detail(Detail.Kind.NAMES_LIMIT, text);
        }
        return new Detail(text.startsWith("by ") ? Detail.Kind.BY : Detail.Kind.OTHER, text);
    }

    static Source source(String text) {
        return SOURCES.getOrDefault(text, Source.named(text));
    }
}
