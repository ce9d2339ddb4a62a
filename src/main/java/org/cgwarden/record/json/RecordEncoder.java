package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Limits;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Spread;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.cgwarden.model.Warning;
import org.jspecify.annotations.Nullable;

/** Writes the fields of format 1. It streams, because building an object mapper takes longer than a short job. */
final class RecordEncoder {
    private final JsonGenerator json;

    RecordEncoder(JsonGenerator json) {
        this.json = json;
    }

    void write(JobRecord record, @Nullable Double efficiency) throws IOException {
        json.writeNumberField("format", RecordJson.FORMAT);
        facts(record.facts(), record.wording());
        text("cpus", record.cpus());
        json.writeBooleanField("watched", record.watched());
        outcome(record);
        cpu(record, efficiency);
        memory(record);
        json.writeObjectField("refused_forks", record.usage().tasks().refusedForks());
        json.writeObjectField("busy_threads", record.usage().tasks().busyThreads());
        limits(record.limits());
        InsightJson.write(record.usage().insight(), json, this);
        GpusJson.write(record.usage().gpus(), json, this);
    }

    private void facts(JobFacts facts, JobRecord.Wording wording) throws IOException {
        text("key", facts.key());
        text("job", facts.id());
        text("attempt", facts.attempt());
        text("node", facts.node());
        text("user", facts.user());
        json.writeNumberField("uid", facts.uid().value());
        text("queue", facts.queue());
        text("name", facts.labels().name());
        text("account", facts.labels().account());
        text("qos", facts.labels().qos());
        Origin origin = facts.origin();
        text("scheduler", wording.scheduler());
        text("scheduler_job", origin == null ? null : origin.nativeId());
        json.writeBooleanField("scheduler_enforces_wall_time", origin != null && origin.enforcesWallTime());
        Spread spread = facts.spread();
        text("scheduler_node", spread == null ? null : spread.here());
        text("scheduler_nodes", spread == null ? null : spread.all());
        json.writeObjectField("scheduler_node_count", spread == null ? null : spread.count());
        json.writeBooleanField("several_tasks", facts.hasSeveralTasks());
        text("mode", wording.mode());
        json.writeNumberField("slots", facts.slots());
    }

    private void outcome(JobRecord record) throws IOException {
        Verdict verdict = record.verdict();
        text("state", record.wording().state());
        text("reason", record.wording().reason());
        text("reason_detail", verdict == null ? null : verdict.detail());
        json.writeBooleanField("reason_uncertain", verdict != null && !verdict.certain());
        json.writeBooleanField("reason_soft_limit", verdict != null && verdict.softLimit());
        text("message", record.message());
        json.writeObjectField("exit_status", record.exitStatus());
        texts("exceeded", record.wording().exceeded());
        texts("warnings", Lists.transform(record.warnings(), Warning::text));
        text("started", record.facts().started());
        text("ended", record.ended());
    }

    private void cpu(JobRecord record, @Nullable Double efficiency) throws IOException {
        Usage.Cpu cpu = record.usage().cpu();
        amount("wall_seconds", record.wall());
        amount("suspended_seconds", record.suspended().total());
        json.writeBooleanField("suspended", record.suspended().now());
        amount("cpu_seconds", cpu.total());
        amount("cpu_user_seconds", cpu.user());
        amount("cpu_system_seconds", cpu.system());

        share("cpu_efficiency", efficiency);
    }

    private void memory(JobRecord record) throws IOException {
        Usage.Memory memory = record.usage().memory();

        MemorySample most = memory.mostResident();
        amount("memory_peak_bytes", memory.peak());
        amount("memory_resident_bytes", most == null ? null : most.resident());
        amount("memory_shared_left_bytes", record.sharedMemoryLeft());
        json.writeObjectField("oom_kills", memory.oomKills());
        json.writeObjectFieldStart("memory_samples");
        json.writeNumberField("count", memory.samples());
        sample("fullest", memory.fullest());
        sample("latest", memory.latest());
        sample("at_kill", memory.atKill());
        json.writeEndObject();
    }

    private void sample(String name, @Nullable MemorySample sample) throws IOException {
        if (sample == null) {
            json.writeNullField(name);
            return;
        }
        json.writeObjectFieldStart(name);
        amount("program_bytes", sample.program());
        amount("shared_bytes", sample.shared());
        amount("cache_bytes", sample.cache());
        amount("dirty_bytes", sample.dirty());
        amount("total_bytes", sample.total());
        json.writeEndObject();
    }

    private void limits(Limits limits) throws IOException {
        Map<String, Limit<?>> byKey = new LinkedHashMap<>();
        byKey.put("memory_bytes", limits.memory());
        byKey.put("swap_bytes", limits.swap());
        byKey.put("cpu_seconds", limits.cpuTime());
        byKey.put("cpu_soft_seconds", limits.cpuTimeSoft());
        byKey.put("wall_seconds", limits.wallTime());
        byKey.put("pids", limits.pids());
        json.writeObjectFieldStart("limits");
        for (Map.Entry<String, Limit<?>> limit : byKey.entrySet()) {
            amount(limit.getKey(), limit.getValue().value());
        }
        json.writeEndObject();
        json.writeObjectFieldStart("limit_sources");
        for (Map.Entry<String, Limit<?>> limit : byKey.entrySet()) {
            text(limit.getKey(), limit.getValue().source());
        }
        json.writeEndObject();
        texts("limits_capped", Maps.filterValues(byKey, Limit::capped).keySet());
        amount("memory_per_slot_bytes", limits.memoryPerSlot());
        amount("cpu_per_slot_seconds", limits.cpuTimePerSlot());
        json.writeBooleanField("wall_left_to_scheduler", limits.wallLeftToScheduler());
    }

    void amount(String name, @Nullable Amount<?> amount) throws IOException {
        if (amount == null || amount.isUnlimited()) {
            json.writeNullField(name);
        } else if (amount instanceof Span span) {
            literal(
                    name,
                    BigDecimal.valueOf(span.nanos(), 9).stripTrailingZeros().toPlainString());
        } else {
            json.writeNumberField(name, amount instanceof Size size ? size.bytes() : ((Count) amount).value());
        }
    }

    /** From 0 to 1. */
    void share(String name, @Nullable Double share) throws IOException {
        literal(name, share == null ? null : Decimals.rounded(share, 6));
    }

    private void literal(String name, @Nullable String digits) throws IOException {
        json.writeFieldName(name);
        json.writeNumber(digits);
    }

    private void texts(String name, Collection<String> values) throws IOException {
        json.writeFieldName(name);
        json.writeArray(values.toArray(String[]::new), 0, values.size());
    }

    private void text(String name, @Nullable Object value) throws IOException {
        json.writeStringField(name, value == null ? null : value.toString());
    }
}
