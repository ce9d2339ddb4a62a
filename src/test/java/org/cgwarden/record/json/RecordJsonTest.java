package org.cgwarden.record.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RecordJsonTest {
    private static final Path GOLDEN = Path.of("test-resources/records/format-1.json");

    private static JobRecord full() {
        return job("12_3")
                .key("0123456789abcdef")
                .attempt("2")
                .from(Scheduler.SLURM, "15")
                .holding(2, "2-3")
                .ended(new Verdict(Reason.MEMORY_LIMIT, false, false, Detail.of("while the agent was down")), 137)
                .limits(limits -> limits.withWallTime(
                                new Limit<>(Span.seconds(300), Source.of(Scheduler.SLURM), false), true)
                        .withMemory(new Limit<>(
                                Size.mebibytes(700), Source.of(Scheduler.SLURM), false, Size.mebibytes(350)))
                        .withPids(new Limit<>(new Count(64), Source.named("the maximum"), true)))
                .times("6.123456789s", "400ms")
                .memory(new Usage.Memory(
                        Size.mebibytes(700),
                        null,
                        null,
                        sample(300, 20, 9, 1),
                        sample(0, 20, 9, 0),
                        sample(670, 20, 9, 1),
                        4,
                        1L))
                .tasks(5, 2)
                .audited(Reason.CPU_TIME_LIMIT)
                .warned("naïve \"quoted\"\nwarning")
                .record()
                .withMessage("first\nsecond ×");
    }

    @Test
    void format1IsStillRead() throws IOException {
        assertThat(RecordJson.fromJson(JsonFields.parse(Files.readString(GOLDEN))))
                .isEqualTo(full());
    }

    @Test
    void everyKeyOfFormat1IsStillWritten() throws IOException {
        JsonNode written = new ObjectMapper().readTree(RecordJson.toJson(full()));
        assertHolds(written, new ObjectMapper().readTree(GOLDEN.toFile()));
    }

    /** An object may gain keys, at any depth. */
    private static void assertHolds(JsonNode written, JsonNode released) {
        if (released.isObject()) {
            released.properties().forEach(field -> assertHolds(written.path(field.getKey()), field.getValue()));
        } else {
            assertThat(written).isEqualTo(released);
        }
    }

    @Test
    void unknownAndUnlimitedAreNullAndSurvive() throws IOException {
        JobRecord bare = job("1").running()
                .queue(null)
                .holding(1, null)
                .times("1ms", null)
                .memory(Usage.Memory.UNKNOWN)
                .memoryLimit("unlimited", false)
                .record();
        String json = RecordJson.toJson(bare);
        assertThat(json)
                .contains(
                        "\"reason\":null",
                        "\"cpu_seconds\":null",
                        "\"cpu_efficiency\":null",
                        "\"memory_bytes\":null",
                        "\"cpus\":null");
        assertThat(RecordJson.fromJson(JsonFields.parse(json))).isEqualTo(bare);
    }

    @Test
    void cpuTimeForEachSlotSurvives() throws IOException {
        JobRecord job = job("1").limits(limits -> SampleLimits.withCpuTime(
                        limits,
                        new Limit<>(Span.seconds(6), Source.of(Scheduler.SLURM), false, Span.seconds(3)),
                        limits.cpuTimeSoft()))
                .record();

        assertThat(RecordJson.toJson(job)).contains("\"cpu_per_slot_seconds\":3,");
        assertThat(RecordJson.fromJson(JsonFields.parse(RecordJson.toJson(job))))
                .isEqualTo(job);
    }

    @Test
    void laterKeysAreIgnoredAndLaterFormatsRefused() throws IOException {
        String json = RecordJson.toJson(full());
        assertThat(RecordJson.fromJson(JsonFields.parse("{\"new\":[{\"a\":null}]," + json.substring(1))))
                .isEqualTo(full());
        assertThatThrownBy(() -> RecordJson.fromJson(JsonFields.parse(json.replace("\"format\":1", "\"format\":2"))))
                .hasMessageContaining("newer cgwarden");
    }

    @Test
    void aCutRecordIsNeverRead() {
        String json = RecordJson.toJson(full());
        for (int length = 0; length < json.length(); length++) {
            String cut = json.substring(0, length);
            assertThatThrownBy(() -> RecordJson.fromJson(JsonFields.parse(cut))).isInstanceOf(IOException.class);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\"slots\":1e999999999",
                "\"slots\":\"2\"",
                "\"slots\":0",
                "\"wall_seconds\":-1",
                "\"wall_seconds\":1e-999999999",
                "\"job\":\"../x\"",
                "\"ended\":\"+999999999-01-01T00:00:00Z\"",
                "\"state\":\"odd\""
            })
    void impossibleValuesAreUnreadable(String field) {
        String json = RecordJson.toJson(full());
        assertThatThrownBy(() ->
                        RecordJson.fromJson(JsonFields.parse(json.substring(0, json.length() - 1) + "," + field + "}")))
                .isInstanceOf(IOException.class);
    }

    @Test
    void whatExplainsAJobSurvivesTheRoundTrip() throws IOException {
        WaitCounters waitCounters =
                new WaitCounters(new Size(1), new Size(2), Span.seconds(3), Span.seconds(4), null, Span.seconds(6));
        JobRecord record = SampleJob.job("7")
                .on("n1", "n[1-2]")
                .labelled("a\n\"b", "physics", null)
                .suspended("3s", true)
                .running()
                .holdingOverTime(1, 2, 3)
                .tasks(new Usage.Tasks(1L, 2, 3, 4))
                .memory(new Usage.Memory(
                        new Size(9),
                        new Size(8),
                        new Size(7),
                        null,
                        new MemorySample(
                                new Size(1),
                                new Size(2),
                                new Size(3),
                                new Size(4),
                                new Size(5),
                                new Size(6),
                                new Size(7),
                                new PageCounters(new Size(8), new Size(9), new Size(10), new Size(11))),
                        null,
                        1,
                        0L))
                .insight(seen -> seen.with(List.of(
                                new ProcessUse(new Pid(9), "sh x", new Size(5), Span.seconds(1)),
                                new ProcessUse(null, "y", null, null, 8)))
                        .with(new Programs(Set.of(KnownProgram.JAVA, KnownProgram.SORT), new Size(3)))
                        .with(waitCounters, new WaitCounters.Period(Span.seconds(5), waitCounters), new Size(7))
                        .with(new Footprint(new Size(8), new Size(9), true)))
                .record();

        assertThat(RecordJson.fromJson(JsonFields.parse(RecordJson.toJson(record))))
                .isEqualTo(record);
    }
}
