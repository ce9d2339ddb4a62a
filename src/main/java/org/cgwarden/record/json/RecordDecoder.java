package org.cgwarden.record.json;

import com.google.common.base.Preconditions;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.job.Idle;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.jspecify.annotations.Nullable;

/** Reads the fields of format 1. Those that follow from others, such as {@code cpu_efficiency}, are not read. */
final class RecordDecoder {
    private static final int LONGEST_WORD = 64;

    private RecordDecoder() {}

    static JobRecord record(JsonFields json) {
        return new JobRecord(
                facts(json),
                json.optional("cpus", name -> CpuSet.parse(json.text(name))),
                json.flag("watched"),
                limits(json),
                keyword(Phase.class, json.text("state")),
                json.optional("reason", name -> verdict(json)),
                json.optional("exit_status", json::integer),
                json.optional("ended", json::instant),
                json.optional("wall_seconds", json::span),
                // Release 0.1.0 suspended no job, and wrote neither key.
                json.has("suspended")
                        ? new Suspended(json.optional("suspended_seconds", json::span), json.isTrue("suspended"))
                        : Suspended.NEVER,
                new Idle(json.optional("idle_seconds", json::span), json.optional("gpu_idle_seconds", json::span)),
                usage(json),
                json.texts("exceeded").stream()
                        .map(word -> keyword(Reason.class, word))
                        .toList(),
                json.texts("warnings").stream().map(StoredTexts::warning).toList(),
                json.optional("message", json::text),
                new JobRecord.Wording(
                        json.optional("scheduler", json::text),
                        json.text("mode"),
                        json.text("state"),
                        json.optional("reason", json::text),
                        json.texts("exceeded")));
    }

    static <K extends Enum<K> & Keyword> K keyword(Class<K> type, String word) {
        Preconditions.checkArgument(word.length() <= LONGEST_WORD, "no release has so long a word");
        return Keyword.read(type, word);
    }

    private static JobFacts facts(JsonFields json) {
        Preconditions.checkArgument(json.integer("slots") > 0, "a job has at least one slot");
        return new JobFacts(
                new JobKey(json.text("key")),
                new JobId(json.text("job")),
                json.optional("attempt", name -> new Attempt(json.text(name))),
                json.text("node"),
                json.text("user"),
                new Uid(json.number("uid")),
                json.optional("queue", json::text),
                json.optional("scheduler", name -> OriginJson.read(json)),
                json.integer("slots"),
                keyword(Mode.class, json.text("mode")),
                json.instant("started"),
                new Labels(
                        json.optional("name", json::text),
                        json.optional("account", json::text),
                        json.optional("qos", json::text)));
    }

    private static Verdict verdict(JsonFields json) {
        return new Verdict(
                keyword(Reason.class, json.text("reason")),
                !json.flag("reason_uncertain"),
                json.flag("reason_soft_limit"),
                json.optional("reason_detail", json::detail));
    }

    private static Usage usage(JsonFields json) {
        JsonFields samples = json.object("memory_samples");
        Function<String, MemorySample> sample = name -> sample(samples.object(name));
        return new Usage(
                new Usage.Cpu(
                        json.optional("cpu_seconds", json::span),
                        json.optional("cpu_user_seconds", json::span),
                        json.optional("cpu_system_seconds", json::span)),
                new Usage.Memory(
                        json.optional("memory_peak_bytes", json::size),
                        json.optional("memory_needed_bytes", json::size),
                        json.optional("memory_kernel_bytes", json::size),
                        samples.optional("fullest", sample),
                        samples.optional("latest", sample),
                        samples.optional("at_kill", sample),
                        samples.integer("count"),
                        json.optional("oom_kills", json::number)),
                new Usage.Tasks(
                        json.optional("refused_forks", json::number),
                        json.optional("busy_threads", json::integer),
                        json.optional("busy_threads_cpus", json::integer),
                        json.optional("left_running", json::integer)),
                insight(json),
                gpus(json));
    }

    private static MemorySample sample(JsonFields json) {
        return new MemorySample(
                json.size("program_bytes"),
                json.size("shared_bytes"),
                json.size("cache_bytes"),
                json.size("dirty_bytes"),
                Objects.requireNonNullElse(json.optional("kernel_bytes", json::size), Size.ZERO),
                Objects.requireNonNullElse(json.optional("kernel_cache_bytes", json::size), Size.ZERO),
                json.size("total_bytes"),
                json.optional(
                        "fault_bytes",
                        name -> new PageCounters(
                                json.size(name),
                                json.optional("node_huge_fault_bytes", json::size),
                                json.optional("charged_bytes", json::size),
                                json.optional("dropped_bytes", json::size))));
    }

    private static Insight insight(JsonFields json) {
        JsonFields waits = json.optional("waits", json::object);
        JsonFields lately = waits == null ? null : waits.optional("lately", waits::object);
        return new Insight(
                json.objects("processes").stream()
                        .limit(ProcessUse.MOST)
                        .map(process -> new ProcessUse(
                                process.optional("pid", name -> new Pid(process.integer(name))),
                                process.text("name"),
                                process.optional("memory_bytes", process::size),
                                process.optional("cpu_seconds", process::span),
                                Objects.requireNonNullElse(process.optional("count", process::integer), 1)))
                        .toList(),
                new Timeline(json.objects("timeline").stream()
                        .limit(Timeline.MOST)
                        .map(point -> new Timeline.Point(
                                point.span("seconds"),
                                point.size("memory_bytes"),
                                point.span("cpu_seconds"),
                                point.optional("gpu_utilization", point::share),
                                point.optional("gpu_memory_bytes", point::size),
                                kinds(point)))
                        .toList()),
                waits == null ? WaitCounters.UNKNOWN : waitCounters(waits),
                lately == null ? null : new WaitCounters.Period(lately.span("seconds"), waitCounters(lately)),
                json.optional("swap_peak_bytes", json::size),
                json.optional(
                        "files_in_use_bytes",
                        name -> new Footprint(
                                json.size(name), json.size("huge_pages_bytes"), json.flag("sizes_own_heap"))),
                programs(json));
    }

    /** A later release may know more programs. */
    private static Programs programs(JsonFields json) {
        List<String> words = json.has("programs") ? json.texts("programs") : List.of();
        return new Programs(
                Stream.of(KnownProgram.values())
                        .filter(known -> words.contains(known.word()))
                        .collect(Collectors.toSet()),
                json.optional("java_heap_bytes", json::size));
    }

    private static WaitCounters waitCounters(JsonFields json) {
        return new WaitCounters(
                json.optional("refault_bytes", json::size),
                json.optional("swap_in_bytes", json::size),
                json.optional("memory_seconds", json::span),
                json.optional("io_seconds", json::span),
                json.optional("cpu_seconds", json::span),
                json.optional("cpu_starved_seconds", json::span));
    }

    private static Gpus gpus(JsonFields json) {
        return new Gpus(
                json.objects("gpus").stream()
                        .map(gpu -> new GpuUse(
                                gpu.text("device"),
                                gpu.optional("uuid", gpu::text),
                                gpu.optional("utilization", gpu::share),
                                gpu.optional("memory_peak_bytes", gpu::size),
                                gpu.integer("samples"),
                                null,
                                new GpuUse.Holding(
                                        gpu.optional("device_number", gpu::text),
                                        gpu.optional("scheduler_index", gpu::integer),
                                        gpu.isTrue("shared"))))
                        .toList(),
                json.isTrue("gpus_confined"));
    }

    private static Limits limits(JsonFields json) {
        JsonFields values = json.object("limits");
        return new Limits(
                limit(
                        json,
                        "memory_bytes",
                        values::size,
                        Size.UNLIMITED,
                        json.optional("memory_per_slot_bytes", json::size)),
                limit(json, "swap_bytes", values::size, Size.UNLIMITED, null),
                limit(
                        json,
                        "cpu_seconds",
                        values::span,
                        Span.UNLIMITED,
                        json.optional("cpu_per_slot_seconds", json::span)),
                limit(json, "cpu_soft_seconds", values::span, Span.UNLIMITED, null),
                limit(json, "wall_seconds", values::span, Span.UNLIMITED, null),
                json.flag("wall_left_to_scheduler"),
                limit(json, "pids", name -> new Count(values.number(name)), Count.UNLIMITED, null),
                idleLimit(json, "idle_seconds"),
                idleLimit(json, "gpu_idle_seconds"));
    }

    /** Records of release 0.2.0 have no idle limits. */
    private static Limit<Span> idleLimit(JsonFields json, String key) {
        return json.object("limit_sources").has(key)
                ? limit(json, key, json.object("limits")::span, Span.UNLIMITED, null)
                : new Limit<>(Span.UNLIMITED, Source.BUILT_IN, false);
    }

    private static <T extends Amount<T>> Limit<T> limit(
            JsonFields json, String key, Function<String, T> reader, T unlimited, @Nullable T perSlot) {
        return new Limit<>(
                Objects.requireNonNullElse(json.object("limits").optional(key, reader), unlimited),
                StoredTexts.source(json.object("limit_sources").text(key)),
                json.texts("limits_capped").contains(key),
                perSlot);
    }

    private static Timeline.@Nullable Kinds kinds(JsonFields point) {
        Size cache = point.optional("cache_bytes", point::size);
        Size shared = point.optional("shared_bytes", point::size);
        return cache == null ? null : new Timeline.Kinds(Objects.requireNonNullElse(shared, Size.ZERO), cache);
    }
}
