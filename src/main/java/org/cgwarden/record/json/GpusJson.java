package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.util.Objects;
import org.cgwarden.model.GpuUse;
import org.cgwarden.model.Gpus;

/** The fields of a record that tell of its GPUs. A reader needs none of them. */
final class GpusJson {
    private GpusJson() {}

    static void write(Gpus gpus, JsonGenerator json, RecordEncoder fields) throws IOException {
        json.writeArrayFieldStart("gpus");
        for (GpuUse gpu : gpus.held()) {
            json.writeStartObject();
            json.writeStringField("device", gpu.device());
            json.writeStringField("uuid", gpu.uuid());
            fields.share("utilization", gpu.utilization());
            fields.amount("memory_peak_bytes", gpu.memoryPeak());
            json.writeNumberField("samples", gpu.samples());
            json.writeEndObject();
        }
        json.writeEndArray();
        json.writeBooleanField("gpus_confined", gpus.confined());
    }

    static Gpus read(JsonFields json) {
        return new Gpus(
                json.objects("gpus").stream()
                        .map(gpu -> new GpuUse(
                                gpu.text("device"),
                                gpu.optional("uuid", gpu::text),
                                gpu.optional("utilization", gpu::share),
                                gpu.optional("memory_peak_bytes", gpu::size),
                                gpu.integer("samples"),
                                null))
                        .toList(),
                Objects.requireNonNullElse(json.optional("gpus_confined", json::flag), false));
    }
}
