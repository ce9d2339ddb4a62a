package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import org.cgwarden.model.Footprint;
import org.cgwarden.model.Insight;
import org.cgwarden.model.Pid;
import org.cgwarden.model.ProcessUse;
import org.cgwarden.model.Strain;
import org.cgwarden.model.Timeline;

/** The fields of a record that explain its usage. A reader needs none of them. */
final class InsightJson {
    private InsightJson() {}

    static void write(Insight insight, JsonGenerator json, RecordEncoder fields) throws IOException {
        fields.amount("swap_peak_bytes", insight.swapPeak());
        json.writeArrayFieldStart("processes");
        for (ProcessUse process : insight.processes()) {
            json.writeStartObject();
            json.writeObjectField(
                    "pid", process.pid() == null ? null : process.pid().value());
            json.writeStringField("name", process.name());
            fields.amount("memory_bytes", process.memory());
            fields.amount("cpu_seconds", process.cpu());
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeArrayFieldStart("timeline");
        for (Timeline.Point point : insight.timeline().points()) {
            json.writeStartObject();
            fields.amount("seconds", point.at());
            fields.amount("memory_bytes", point.memory());
            fields.amount("cpu_seconds", point.cpu());
            if (point.gpuUtilization() != null) {
                fields.share("gpu_utilization", point.gpuUtilization());
                fields.amount("gpu_memory_bytes", point.gpuMemory());
            }
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeObjectFieldStart("waits");
        write(insight.strain(), fields);
        if (insight.lately() != null) {
            json.writeObjectFieldStart("lately");
            fields.amount("seconds", insight.lately().length());
            write(insight.lately().strain(), fields);
            json.writeEndObject();
        }
        json.writeEndObject();
        Footprint footprint = insight.footprint();
        fields.amount("files_in_use_bytes", footprint == null ? null : footprint.files());
        fields.amount("huge_pages_bytes", footprint == null ? null : footprint.hugePages());
        json.writeObjectField("sizes_own_heap", footprint == null ? null : footprint.sizesOwnHeap());
    }

    private static void write(Strain strain, RecordEncoder fields) throws IOException {
        fields.amount("refault_bytes", strain.refaulted());
        fields.amount("swap_in_bytes", strain.swappedIn());
        fields.amount("memory_seconds", strain.memoryWait());
        fields.amount("io_seconds", strain.ioWait());
        fields.amount("cpu_seconds", strain.cpuWait());
        fields.amount("cpu_starved_seconds", strain.cpuStarved());
    }

    static Insight read(JsonFields json) {
        JsonFields waits = json.optional("waits", json::object);
        JsonFields lately = waits == null ? null : waits.optional("lately", waits::object);
        return new Insight(
                json.objects("processes").stream()
                        .limit(ProcessUse.MOST)
                        .map(process -> new ProcessUse(
                                process.optional("pid", name -> new Pid(process.integer(name))),
                                process.text("name"),
                                process.optional("memory_bytes", process::size),
                                process.optional("cpu_seconds", process::span)))
                        .toList(),
                new Timeline(json.objects("timeline").stream()
                        .limit(Timeline.MOST)
                        .map(point -> new Timeline.Point(
                                point.span("seconds"),
                                point.size("memory_bytes"),
                                point.span("cpu_seconds"),
                                point.optional("gpu_utilization", point::share),
                                point.optional("gpu_memory_bytes", point::size)))
                        .toList()),
                waits == null ? Strain.UNKNOWN : strain(waits),
                lately == null ? null : new Strain.Period(lately.span("seconds"), strain(lately)),
                json.optional("swap_peak_bytes", json::size),
                json.optional(
                        "files_in_use_bytes",
                        name -> new Footprint(
                                json.size(name), json.size("huge_pages_bytes"), json.flag("sizes_own_heap"))));
    }

    private static Strain strain(JsonFields json) {
        return new Strain(
                json.optional("refault_bytes", json::size),
                json.optional("swap_in_bytes", json::size),
                json.optional("memory_seconds", json::span),
                json.optional("io_seconds", json::span),
                json.optional("cpu_seconds", json::span),
                json.optional("cpu_starved_seconds", json::span));
    }
}
