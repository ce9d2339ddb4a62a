package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.report.AfterTimeLimit;
import org.jspecify.annotations.Nullable;

/** Writes the fields of format 1. It streams, because building an object mapper takes longer than a short job. */
final class RecordEncoder {
    private final JsonGenerator json;

    RecordEncoder(JsonGenerator json) {
        this.json = json;
    }

    void write(JobRecord record, @Nullable Double efficiency) throws IOException {
        field("format", RecordJson.FORMAT);
        facts(record.facts(), record.wording());
        field("cpus", record.cpus());
        field("watched", record.watched());
        outcome(record);
        cpu(record, efficiency);
        memory(record);
        field("refused_forks", record.usage().tasks().refusedForks());
        field("busy_threads", record.usage().tasks().busyThreads());
        field("busy_threads_cpus", record.usage().tasks().busyCpus());
        field("left_running", record.usage().tasks().leftRunning());
        limits(record.limits());
        insight(record.usage().insight());
        array("gpus", record.usage().gpus().held(), this::gpu);
        field("gpus_confined", record.usage().gpus().confined());
    }

    private void facts(JobFacts facts, JobRecord.Wording wording) throws IOException {
        field("key", facts.key());
        field("job", facts.id());
        field("attempt", facts.attempt());
        field("node", facts.node());
        field("user", facts.user());
        field("uid", facts.uid().value());
        field("queue", facts.queue());
        field("name", facts.labels().name());
        field("account", facts.labels().account());
        field("qos", facts.labels().qos());
        fields(OriginJson.fields(facts, wording));
        field("mode", wording.mode());
        field("slots", facts.slots());
    }

    private void outcome(JobRecord record) throws IOException {
        Verdict verdict = record.verdict();
        field("state", record.wording().state());
        field("reason", record.wording().reason());
        field("reason_detail", verdict == null ? null : verdict.detail());
        field("reason_uncertain", verdict != null && !verdict.certain());
        field("reason_soft_limit", verdict != null && verdict.softLimit());
        field("message", record.message());
        field("exit_status", record.exitStatus());
        field("exceeded", record.wording().exceeded());
        field("warnings", record.warnings());
        field("started", record.facts().started());
        field("ended", record.ended());
    }

    private void cpu(JobRecord record, @Nullable Double efficiency) throws IOException {
        Usage.Cpu cpu = record.usage().cpu();
        field("wall_seconds", record.wall());
        field("suspended_seconds", record.suspended().total());
        field("suspended", record.suspended().now());
        field("idle_seconds", record.idle().job());
        field("gpu_idle_seconds", record.idle().gpus());
        // The database's summary reads this key, because SQL cannot work it out from the timeline.
        Span hung = AfterTimeLimit.hungFor(record);
        if (hung != null) {
            field("hung_seconds", hung);
        }
        field("cpu_seconds", cpu.total());
        field("cpu_user_seconds", cpu.user());
        field("cpu_system_seconds", cpu.system());
        field("cpu_efficiency", efficiency);
    }

    private void memory(JobRecord record) throws IOException {
        Usage.Memory memory = record.usage().memory();

        MemorySample most = memory.mostResident();
        field("memory_peak_bytes", memory.peak());
        field("memory_needed_bytes", memory.needed());
        field("memory_kernel_bytes", memory.kernel());
        field("memory_resident_bytes", most == null ? null : most.resident());
        field("memory_shared_left_bytes", record.sharedMemoryLeft());
        field("oom_kills", memory.oomKills());
        object("memory_samples", memory, this::samples);
    }

    private void samples(Usage.Memory memory) throws IOException {
        field("count", memory.samples());
        object("fullest", memory.fullest(), this::sample);
        object("latest", memory.latest(), this::sample);
        object("at_kill", memory.atKill(), this::sample);
    }

    private void sample(MemorySample sample) throws IOException {
        field("program_bytes", sample.program());
        field("shared_bytes", sample.shared());
        field("cache_bytes", sample.cache());
        field("dirty_bytes", sample.dirty());
        field("kernel_bytes", sample.kernel());
        field("kernel_cache_bytes", sample.kernelCache());
        field("total_bytes", sample.total());
        if (sample.pages() != null) {
            field("fault_bytes", sample.pages().faulted());
            field("node_huge_fault_bytes", sample.pages().nodesHuge());
            field("charged_bytes", sample.pages().charged());
            field("dropped_bytes", sample.pages().dropped());
        }
    }

    private void limits(Limits limits) throws IOException {
        Map<String, Limit<?>> byKey = new LinkedHashMap<>();
        byKey.put("memory_bytes", limits.memory());
        byKey.put("swap_bytes", limits.swap());
        byKey.put("cpu_seconds", limits.cpuTime());
        byKey.put("cpu_soft_seconds", limits.cpuTimeSoft());
        byKey.put("wall_seconds", limits.wallTime());
        byKey.put("pids", limits.pids());
        byKey.put("idle_seconds", limits.idleTime());
        byKey.put("gpu_idle_seconds", limits.gpuIdleTime());
        object("limits", byKey, all -> fields(Maps.transformValues(all, Limit::value)));
        object("limit_sources", byKey, all -> fields(Maps.transformValues(all, Limit::source)));
        field("limits_capped", Maps.filterValues(byKey, Limit::capped).keySet());
        field("memory_per_slot_bytes", limits.memory().perSlot());
        field("cpu_per_slot_seconds", limits.cpuTime().perSlot());
        field("wall_left_to_scheduler", limits.wallLeftToScheduler());
    }

    private void insight(Insight insight) throws IOException {
        Footprint footprint = insight.footprint();
        field("swap_peak_bytes", insight.swapPeak());
        array("processes", insight.processes(), this::process);
        array("timeline", insight.timeline().points(), this::point);
        object("waits", insight, this::waits);
        field("files_in_use_bytes", footprint == null ? null : footprint.files());
        field("huge_pages_bytes", footprint == null ? null : footprint.hugePages());
        field("sizes_own_heap", footprint == null ? null : footprint.sizesOwnHeap());
        field(
                "programs",
                insight.programs().seen().stream().map(KnownProgram::word).toList());
        field("java_heap_bytes", insight.programs().javaHeap());
    }

    private void process(ProcessUse process) throws IOException {
        field("pid", process.pid() == null ? null : process.pid().value());
        field("name", process.name());
        field("memory_bytes", process.memory());
        field("cpu_seconds", process.cpu());
        field("count", process.count());
    }

    private void point(Timeline.Point point) throws IOException {
        field("seconds", point.at());
        field("memory_bytes", point.memory());
        field("cpu_seconds", point.cpu());
        Timeline.Kinds kinds = point.kinds();
        if (kinds != null) {
            field("cache_bytes", kinds.cache());
            // Most jobs have none, and a record has many points.
            if (kinds.shared().bytes() > 0) {
                field("shared_bytes", kinds.shared());
            }
        }
        if (point.gpuUtilization() != null) {
            field("gpu_utilization", point.gpuUtilization());
            field("gpu_memory_bytes", point.gpuMemory());
        }
    }

    private void waits(Insight insight) throws IOException {
        waitCounters(insight.waitCounters());
        if (insight.lately() != null) {
            object("lately", insight.lately(), lately -> {
                field("seconds", lately.length());
                waitCounters(lately.waitCounters());
            });
        }
    }

    private void waitCounters(WaitCounters waitCounters) throws IOException {
        field("refault_bytes", waitCounters.refaulted());
        field("swap_in_bytes", waitCounters.swappedIn());
        field("memory_seconds", waitCounters.memoryWait());
        field("io_seconds", waitCounters.ioWait());
        field("cpu_seconds", waitCounters.cpuWait());
        field("cpu_starved_seconds", waitCounters.cpuStarved());
    }

    private void gpu(GpuUse gpu) throws IOException {
        field("device", gpu.device());
        field("uuid", gpu.uuid());
        field("utilization", gpu.utilization());
        field("memory_peak_bytes", gpu.memoryPeak());
        field("samples", gpu.samples());
        if (gpu.holding().number() != null) {
            field("device_number", gpu.holding().number());
            field("scheduler_index", gpu.holding().schedulerIndex());
            field("shared", gpu.holding().shared());
        }
    }

    private <T> void object(String name, @Nullable T value, IOConsumer<T> fields) throws IOException {
        if (value == null) {
            json.writeNullField(name);
            return;
        }
        json.writeObjectFieldStart(name);
        fields.accept(value);
        json.writeEndObject();
    }

    private <T> void array(String name, List<T> items, IOConsumer<T> fields) throws IOException {
        json.writeArrayFieldStart(name);
        for (T item : items) {
            json.writeStartObject();
            fields.accept(item);
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void fields(Map<String, ?> values) throws IOException {
        for (Map.Entry<String, ?> entry : values.entrySet()) {
            field(entry.getKey(), entry.getValue());
        }
    }

    private void field(String name, @Nullable Object value) throws IOException {
        json.writeFieldName(name);
        if (value == null) {
            json.writeNull();
        } else if (value instanceof Amount<?> amount) {
            json.writeNumber(Decimals.inBaseUnits(amount, 9));
        } else if (value instanceof Double share) {
            json.writeNumber(Decimals.rounded(share, 6));
        } else if (value instanceof Number || value instanceof Boolean) {
            json.writeObject(value);
        } else if (value instanceof Collection<?> texts) {
            json.writeArray(texts.stream().map(Object::toString).toArray(String[]::new), 0, texts.size());
        } else {
            json.writeString(value.toString());
        }
    }
}
