package org.cgwarden.state;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.common.collect.Sets;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.io.function.IOConsumer;
import org.cgwarden.lifecycle.Command;
import org.cgwarden.lifecycle.Grace;
import org.cgwarden.lifecycle.Home;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.lifecycle.Suspension;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.record.json.JsonFields;
import org.cgwarden.record.json.RecordJson;
import org.jspecify.annotations.Nullable;

/**
 * The files of the state directory that only agents read. Every later release must open format 1: it may add keys, but
 * must not need them. A job's file has these keys, which {@link JobState} and {@link Job.Mark} explain further:
 *
 * <ul>
 *   <li>{@code record}: as in cgwarden-records(5), perhaps without a message. A record with no reason is a running job.
 *   <li>{@code revision}: of two copies, the higher is the later. If it is missing, it is 0.
 *   <li>{@code boot_id}, {@code started_at_nanos}, {@code saved_at_nanos}: the boot, and two times on its clock.
 *   <li>{@code scheduler_context}: what the adapter needs to ask about the job again.
 *   <li>{@code grace}, {@code grace_until_nanos}: the verdict of a job that may still end by itself, and until when.
 *   <li>{@code cpu_nanos}, {@code known_oom_kills}: what was counted, even where the record has null.
 *   <li>{@code foreign}, {@code generation}, {@code cpu_before_nanos}, {@code whole_until_nanos}: the {@link Home}.
 *   <li>{@code suspension}: whether the job is suspended, by whom and since when, and the earlier sums.
 *   <li>{@code commands}, {@code outcome}: launchers and children, by pid and start time; how the last one ended.
 *   <li>{@code recorded}: whether the record is in the history.
 *   <li>One flag for each saved mark, and the keys of {@link TreatmentJson}.
 * </ul>
 */
final class JobStateJson {
    private static final int FORMAT = 1;

    private JobStateJson() {}

    static String write(JobState state) throws IOException {
        return document(json -> {
            json.writeFieldName("record");
            RecordJson.write(state.record(), json);
            writeContext(json, state.record().facts().origin());
            json.writeStringField("boot_id", state.bootId());
            json.writeNumberField("started_at_nanos", state.startedAt().nanos());
            TreatmentJson.write(json, state.treatment());
            if (state.grace() != null) {
                writeVerdict(json, "grace", state.grace().verdict());
                json.writeNumberField("grace_until_nanos", state.grace().until().nanos());
            }
            writeSuspension(json, state.suspension());
            json.writeNumberField("saved_at_nanos", state.savedAt().nanos());
            for (Job.Mark mark : Job.Mark.SAVED) {
                json.writeBooleanField(key(mark), state.marks().contains(mark));
            }
            writeHome(json, state.home());
            json.writeNumberField("cpu_nanos", state.cpu().nanos());
            json.writeNumberField("known_oom_kills", state.knownOomKills());

            writeVerdict(json, "outcome", state.outcome());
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

            json.writeBooleanField("recorded", state.recorded());
            json.writeNumberField("revision", state.revision());
        });
    }

    static JobState readJob(String text) throws IOException {
        JsonFields json = parse(text);
        List<Command> commands = new ArrayList<>();
        for (JsonFields command : json.objects("commands")) {
            commands.add(new Command(
                    new RequestId(command.text("id")),
                    readProcess(command.object("launcher")),
                    command.flag("owns_job"),
                    command.has("child") ? readProcess(command.object("child")) : null));
        }
        JobRecord record = RecordJson.fromJson(json.object("record"));
        Map<String, String> context = new HashMap<>();
        if (json.has("scheduler_context")) {
            JsonFields saved = json.object("scheduler_context");
            saved.names().forEach(name -> context.put(name, saved.text(name)));
        }
        Span startedAt = new Span(json.number("started_at_nanos"));
        // Before release 0.3.0, the record's own figures were never withheld, and so stood for these two.
        Span savedAt =
                time(json, "saved_at_nanos", startedAt.plus(Objects.requireNonNullElse(record.wall(), Span.ZERO)));
        Span cpu = time(
                json,
                "cpu_nanos",
                Objects.requireNonNullElse(record.usage().cpu().total(), Span.ZERO));
        return new JobState(
                record.withFacts(record.facts().withContext(context)),
                json.text("boot_id"),
                startedAt,
                savedAt,
                TreatmentJson.read(json),
                json.has("suspension") ? readSuspension(json.object("suspension")) : Suspension.NEVER,
                json.optional(
                        "grace",
                        name -> new Grace(readVerdict(json.object(name)), new Span(json.number("grace_until_nanos")))),
                Sets.immutableEnumSet(Sets.filter(Job.Mark.SAVED, mark -> json.has(key(mark)) && json.flag(key(mark)))),
                readHome(json),
                cpu,
                json.number("known_oom_kills"),
                json.has("outcome") ? readVerdict(json.object("outcome")) : null,
                commands,
                json.flag("recorded"),
                json.has("revision") ? json.number("revision") : 0);
    }

    static String write(CgroupPaths subtree) throws IOException {
        return document(json -> writePlaces(json, "subtree", subtree));
    }

    static CgroupPaths readSubtree(String text) throws IOException {
        return readPlaces(parse(text).object("subtree"));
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

    private static JsonFields parse(String text) throws IOException {
        JsonFields json = JsonFields.parse(text);
        if (json.number("format") != FORMAT) {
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

    private static void writeHome(JsonGenerator json, Home home) throws IOException {
        writePlaces(json, "foreign", home.schedulers());
        json.writeNumberField(
                "cpu_before_nanos",
                home instanceof Home.Watched watched ? watched.cpuBefore().nanos() : 0);
        if (home instanceof Home.Watched watched) {
            json.writeNumberField("generation", watched.generation());
            json.writeNumberField("whole_until_nanos", watched.wholeUntil().nanos());
        }
    }

    private static Home readHome(JsonFields json) {
        CgroupPaths schedulers = readPlaces(json.object("foreign"));
        return schedulers.directories().isEmpty() && !json.has("generation")
                ? new Home.Owned()
                : new Home.Watched(
                        schedulers,
                        json.has("generation") ? json.number("generation") : Home.Watched.UNREAD,
                        new Span(json.number("cpu_before_nanos")),
                        time(json, "whole_until_nanos", Span.ZERO));
    }

    private static Span time(JsonFields json, String key, Span ifMissing) {
        return json.has(key) ? new Span(json.number(key)) : ifMissing;
    }

    private static void writePlaces(JsonGenerator json, String name, CgroupPaths places) throws IOException {
        json.writeObjectFieldStart(name);
        for (Map.Entry<Controller, Path> place : places.directories().entrySet()) {
            json.writeStringField(key(place.getKey()), place.getValue().toString());
        }
        json.writeEndObject();
    }

    private static CgroupPaths readPlaces(JsonFields json) {
        Map<Controller, Path> directories = new EnumMap<>(Controller.class);
        for (Controller controller : Controller.values()) {
            if (json.has(key(controller))) {
                directories.put(controller, Path.of(json.text(key(controller))));
            }
        }
        return new CgroupPaths(directories);
    }

    private static String key(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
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

    private static Suspension readSuspension(JsonFields json) {
        return new Suspension(
                Keyword.parse(Suspension.Kind.class, json.text("kind")),
                new Span(json.number("since_nanos")),
                new Span(json.number("by_scheduler_nanos")),
                new Span(json.number("by_command_nanos")));
    }

    private static void writeVerdict(JsonGenerator json, String name, @Nullable Verdict outcome) throws IOException {
        if (outcome != null) {
            json.writeObjectFieldStart(name);
            json.writeStringField("reason", outcome.reason().word());
            json.writeBooleanField("certain", outcome.certain());
            json.writeBooleanField("soft_limit", outcome.softLimit());
            json.writeStringField("detail", Objects.toString(outcome.detail(), null));
            json.writeEndObject();
        }
    }

    private static Verdict readVerdict(JsonFields json) {
        return new Verdict(
                Keyword.parse(Reason.class, json.text("reason")),
                json.flag("certain"),
                json.flag("soft_limit"),
                json.optional("detail", json::detail));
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

    private static ProcessIdentity readProcess(JsonFields json) {
        return new ProcessIdentity(new Pid(json.integer("pid")), json.number("start_ticks"));
    }
}
