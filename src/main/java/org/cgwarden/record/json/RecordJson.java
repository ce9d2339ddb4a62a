package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.time.DateTimeException;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.jspecify.annotations.Nullable;

/** A job's record as one JSON object: what {@code --json} prints and what is stored. Keys are only ever added. */
public final class RecordJson {
    public static final int FORMAT = 1;

    static final JsonFactory JSON =
            JsonFactory.builder().disable(StreamWriteFeature.AUTO_CLOSE_TARGET).build();

    private RecordJson() {}

    /** One line, with no newline. */
    public static String toJson(JobRecord record) {
        StringWriter text = new StringWriter(2048);
        try (JsonGenerator json = generator(text)) {
            write(record, json);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }

    /** A generator that leaves the writer open. */
    public static JsonGenerator generator(Writer out) throws IOException {
        return JSON.createGenerator(out);
    }

    public static void write(JobRecord record, JsonGenerator json) throws IOException {
        json.writeStartObject();
        writeFields(record, record.cpuEfficiency(), json);
        json.writeEndObject();
    }

    /**
     * Writes a sum of records. The caller adds more fields, and gives the efficiency, which it works out from the
     * parts.
     */
    public static void writeFields(JobRecord record, @Nullable Double efficiency, JsonGenerator json)
            throws IOException {
        new RecordEncoder(json).write(record, efficiency);
    }

    /** Reads a record that the agent will act on, such as a job's state. Every keyword must be known. */
    public static JobRecord fromJson(JsonFields fields) throws IOException {
        JobRecord record = fromAnyRelease(fields);
        Origin origin = record.facts().origin();
        if (!record.isUnderstood()
                || record.exceeded().contains(Reason.UNKNOWN)
                || (origin != null && origin.scheduler() == Scheduler.UNKNOWN)) {
            throw new IOException(Text.printable(record.wording() + " needs a newer cgwarden"));
        }
        return record;
    }

    /**
     * Reads a record for showing. Releases share an archive, so unknown keys are ignored and unknown keywords are kept.
     */
    public static JobRecord fromAnyRelease(String text) throws IOException {
        return fromAnyRelease(JsonFields.parse(text));
    }

    private static JobRecord fromAnyRelease(JsonFields fields) throws IOException {
        try {
            if (fields.number("format") != FORMAT) {
                throw new IOException("format " + fields.number("format") + " needs a newer cgwarden");
            }
            return RecordDecoder.record(fields);
        } catch (IllegalArgumentException | ArithmeticException | DateTimeException | Refusal e) {
            throw new IOException("not a job record: " + e.getMessage(), e);
        }
    }
}
