package org.cgwarden.state;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.lifecycle.Suspension;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.Controller;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Pid;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.model.Reason;
import org.cgwarden.model.RequestId;
import org.cgwarden.model.Span;
import org.cgwarden.model.Summary;
import org.cgwarden.model.Verdict;
import org.cgwarden.record.RecordJson;
import org.jspecify.annotations.Nullable;

/** The files of the state directory that only agents read. Every later release must open format 1. */
final class JobStateJson {
    private static final int FORMAT = 1;

    private JobStateJson() {}

    /** Loaded only when there is something to take over. */
    private static final class Reader {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    static String write(JobState state) throws IOException {
        return document(json -> {
            json.writeFieldName("record");
            RecordJson.write(state.record(), json);
            writeContext(json, state.record().facts().origin());
            json.writeStringField("boot_id", state.bootId());
            json.writeNumberField("started_at_nanos", state.startedAt().nanos());
            json.writeStringField("on_oom", state.conduct().onOom().word());
            json.writeBooleanField("on_oom_fixed", state.conduct().onOomFixed());
            json.writeStringField("summary", state.conduct().summary().word());
            writeSuspension(json, state.suspension());
            json.writeBooleanField("cpus_chosen", state.cpusChosen());
            writePlaces(json, "foreign", state.foreign());
            json.writeNumberField("cpu_before_nanos", state.cpuBefore().nanos());
            json.writeNumberField("known_oom_kills", state.knownOomKills());
            json.writeBooleanField("soft_limit_sent", state.softLimitSent());
            writeOutcome(json, state.outcome());
            json.writeArrayFieldStart("commands");
            for (Command command : state.commands()) {
                json.writeStartObject();
                json.writeStringField("id", command.id().hex());
                writeProcess(json, "launcher", command.launcher());
                json.writeBooleanField("owns_job", command.ownsJob());
                writeProcess(json, "child", command.child());
                json.writeEndObject();
            }
            json.writeEndArray();
            json.writeBooleanField("awaits_epilog", state.awaitsEpilog());
            json.writeBooleanField("recorded", state.recorded());
            json.writeNumberField("revision", state.revision());
        });
    }

    static JobState readJob(String text) throws IOException {
        JsonNode json = parse(text);
        List<Command> commands = new ArrayList<>();
        for (JsonNode command : json.required("commands")) {
            commands.add(new Command(
                    new RequestId(command.required("id").asText()),
                    readProcess(command.required("launcher")),
                    command.required("owns_job").asBoolean(),
                    command.has("child") ? readProcess(command.get("child")) : null));
        }
        JobRecord record = RecordJson.fromJson(json.required("record").toString());
        Map<String, String> context = new HashMap<>();
        json.path("scheduler_context")
                .properties()
                .forEach(pair -> context.put(pair.getKey(), pair.getValue().asText()));
        return new JobState(
                record.withFacts(record.facts().withContext(context)),
                json.required("boot_id").asText(),
                new Span(json.required("started_at_nanos").asLong(-1)),
                new Conduct(
                        Keyword.parse(OnOom.class, json.required("on_oom").asText()),
                        json.path("on_oom_fixed").asBoolean(true),
                        Keyword.parse(Summary.class, json.path("summary").asText(Summary.ALWAYS.word()))),
                json.has("suspension") ? readSuspension(json.get("suspension")) : Suspension.NEVER,
                json.required("cpus_chosen").asBoolean(),
                readPlaces(json.required("foreign")),
                new Span(json.required("cpu_before_nanos").asLong(-1)),
                json.required("known_oom_kills").asLong(),
                json.required("soft_limit_sent").asBoolean(),
                json.has("outcome") ? readOutcome(json.get("outcome")) : null,
                commands,
                json.required("awaits_epilog").asBoolean(),
                json.required("recorded").asBoolean(),
                json.path("revision").asLong());
    }

    static String write(CgroupPaths subtree) throws IOException {
        return document(json -> writePlaces(json, "subtree", subtree));
    }

    static CgroupPaths readSubtree(String text) throws IOException {
        return readPlaces(parse(text).required("subtree"));
    }

    private static String document(IOConsumer<JsonGenerator> fields) throws IOException {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = RecordJson.generator(text)) {
            json.writeStartObject();
            json.writeNumberField("format", FORMAT);
            fields.accept(json);
            json.writeEndObject();
        }
        return text + "\n";
    }

    private static JsonNode parse(String text) throws IOException {
        JsonNode json = Reader.MAPPER.readTree(text);
        if (json.path("format").asInt() != FORMAT) {
            throw new IOException("it is not in a format that this release knows");
        }
        return json;
    }

    private static void writeContext(JsonGenerator json, @Nullable Origin origin) throws IOException {
        if (origin != null) {
            json.writeObjectFieldStart("scheduler_context");
            for (Map.Entry<String, String> pair : origin.context().entrySet()) {
                json.writeStringField(pair.getKey(), pair.getValue());
            }
            json.writeEndObject();
        }
    }

    private static void writePlaces(JsonGenerator json, String name, CgroupPaths places) throws IOException {
        json.writeObjectFieldStart(name);
        for (Map.Entry<Controller, Path> place : places.directories().entrySet()) {
            json.writeStringField(key(place.getKey()), place.getValue().toString());
        }
        json.writeEndObject();
    }

    private static CgroupPaths readPlaces(JsonNode json) {
        Map<Controller, Path> directories = new EnumMap<>(Controller.class);
        for (Controller controller : Controller.values()) {
            if (json.has(key(controller))) {
                directories.put(controller, Path.of(json.get(key(controller)).asText()));
            }
        }
        return new CgroupPaths(directories);
    }

    private static String key(Controller controller) {
        return controller.name().toLowerCase(Locale.ROOT);
    }

    private static void writeSuspension(JsonGenerator json, Suspension suspension) throws IOException {
        if (!suspension.equals(Suspension.NEVER)) {
            json.writeObjectFieldStart("suspension");
            json.writeStringField("kind", suspension.kind().word());
            json.writeNumberField("since_nanos", suspension.since().nanos());
            json.writeNumberField("by_scheduler_nanos", suspension.byScheduler().nanos());
            json.writeNumberField("by_command_nanos", suspension.byCommand().nanos());
            json.writeEndObject();
        }
    }

    private static Suspension readSuspension(JsonNode json) {
        return new Suspension(
                Keyword.parse(Suspension.Kind.class, json.required("kind").asText()),
                new Span(json.required("since_nanos").asLong(-1)),
                new Span(json.required("by_scheduler_nanos").asLong(-1)),
                new Span(json.required("by_command_nanos").asLong(-1)));
    }

    private static void writeOutcome(JsonGenerator json, @Nullable Verdict outcome) throws IOException {
        if (outcome != null) {
            json.writeObjectFieldStart("outcome");
            json.writeStringField("reason", outcome.reason().word());
            json.writeBooleanField("certain", outcome.certain());
            json.writeBooleanField("soft_limit", outcome.softLimit());
            json.writeStringField("detail", outcome.detail());
            json.writeEndObject();
        }
    }

    private static Verdict readOutcome(JsonNode json) {
        return new Verdict(
                Keyword.parse(Reason.class, json.required("reason").asText()),
                json.required("certain").asBoolean(),
                json.required("soft_limit").asBoolean(),
                json.path("detail").textValue());
    }

    private static void writeProcess(JsonGenerator json, String name, @Nullable ProcessIdentity process)
            throws IOException {
        if (process != null) {
            json.writeObjectFieldStart(name);
            json.writeNumberField("pid", process.pid().value());
            json.writeNumberField("start_ticks", process.startTicks());
            json.writeEndObject();
        }
    }

    private static ProcessIdentity readProcess(JsonNode json) {
        return new ProcessIdentity(
                new Pid(json.required("pid").asInt()),
                json.required("start_ticks").asLong());
    }
}
