package org.cgwarden.cli.query;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.PrintWriter;
import java.time.Instant;
import org.apache.commons.io.function.IOConsumer;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.listing.JobList;
import org.jspecify.annotations.Nullable;

/** What {@code --json} prints, streamed: one value and a newline. */
final class JsonOutput implements JobList {
    private final PrintWriter out;
    private final JsonGenerator json;
    private boolean inList;

    JsonOutput(PrintWriter out) {
        this.out = out;
        this.json = Uncheck.get(() -> RecordJson.generator(out));
    }

    /** An array of the jobs that are added. */
    static JsonOutput list(PrintWriter out) {
        JsonOutput list = new JsonOutput(out);
        list.write(JsonGenerator::writeStartArray);
        list.inList = true;
        return list;
    }

    void write(IOConsumer<JsonGenerator> writer) {
        Uncheck.accept(writer, json);
    }

    /** A job of several nodes has their own records under {@code nodes}. */
    @Override
    public void add(WholeJob job) {
        add(job, null);
    }

    /** {@code asOf} is when other nodes sent the figures of a running job. */
    void add(WholeJob job, @Nullable Instant asOf) {
        write(generator -> {
            generator.writeStartObject();
            RecordJson.writeFields(job.record(), job.efficiency(), generator);
            writeAsOf(asOf);
            if (job.decisive().facts().spread() != null) {
                generator.writeFieldName("missing_nodes");
                String[] missing = job.missingNodes().toArray(String[]::new);
                generator.writeArray(missing, 0, missing.length);
            }
            if (job.nodes().size() > 1) {
                generator.writeArrayFieldStart("nodes");
                for (JobRecord node : job.nodes()) {
                    RecordJson.write(node, generator);
                }
                generator.writeEndArray();
            }
            generator.writeEndObject();
        });
    }

    void writeAsOf(@Nullable Instant asOf) {
        if (asOf != null) {
            write(generator -> generator.writeStringField("as_of", asOf.toString()));
        }
    }

    @Override
    public void finish() {
        if (inList) {
            write(JsonGenerator::writeEndArray);
        }
        write(JsonGenerator::close);
        out.println();
    }
}
