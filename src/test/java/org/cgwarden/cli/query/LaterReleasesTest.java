package org.cgwarden.cli.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.record.json.JsonFields;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Records with words that only a later release knows. */
class LaterReleasesTest {
    private static final ObjectMapper JSON = new ObjectMapper();

    @TempDir
    Path state;

    @TempDir
    Path archive;

    private RecordCommands commands;

    @BeforeEach
    void prepare() {
        commands = new RecordCommands(state, archive);
    }

    private JsonNode stored(SampleJob job, String fields) throws IOException {
        ObjectNode record = (ObjectNode) JSON.readTree(RecordJson.toJson(job.record()));
        record.setAll((ObjectNode) JSON.readTree("{" + fields.replace('\'', '"') + "}"));
        Files.writeString(
                state.resolve("history.jsonl"), record + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return record;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'scheduler':'flux'",
                "'reason':'gpu-limit'",
                "'reason':'unknown'",
                "'state':'suspended','memory_shared_left_bytes':null",
                "'mode':'advise'",
                "'exceeded':['io-limit','memory-limit','gpu-limit']"
            })
    void theRecordIsKeptWithItsOwnWords(String field) throws IOException {
        JsonNode record = stored(job("1").from(Scheduler.SLURM, "1"), field);

        assertThat(commands.json("history")).containsExactly(record);
        assertThat(commands.json("report 1")).isEqualTo(record);
        assertThat(commands.json("history --summary").at("/0/jobs").asInt()).isOne();
        assertThat(commands.run("history").lines()).hasSize(2);
        assertThat(commands.run("report 1")).startsWith("cgwarden: job 1 ");
        assertThatThrownBy(() -> RecordJson.fromJson(JsonFields.parse(record.toString())))
                .as("a job's state, on which the agent would act")
                .isInstanceOf(IOException.class);
    }

    @Test
    void anUnknownReasonGetsNoBlameAndNoAdvice() throws IOException {
        stored(job("1").memory(349, sample(340, 0, 0, 0)), "'reason':'gpu-limit','exceeded':['io-limit']");

        assertThat(commands.run("report 1"))
                .contains("ended with the reason \"gpu-limit\"", "\"io-limit\"")
                .doesNotContain("killed", "advice", "ask for");
        assertThat(commands.run("history --csv")).contains(",gpu-limit,io-limit,");
        assertThat(commands.ids("history --exceeded")).containsExactly("1");
        assertThat(commands.ids("history --reason completed,killed")).isEmpty();
    }

    @Test
    void anUnknownSchedulerGetsNoOthersOptions() throws IOException {
        stored(job("1").from(Scheduler.SLURM, "1").killed(Reason.MEMORY_LIMIT), "'scheduler':'flux'");

        assertThat(commands.run("report 1")).contains("ask for more memory").doesNotContain("--", "()", "null");
    }

    @Test
    void nodesAndTasksOfTwoReleasesAddUp() throws IOException {
        stored(job("7_1").on("n1").audited(Reason.MEMORY_LIMIT), "");
        stored(job("7_1").on("n2"), "'reason':'gpu-limit','state':'archived','exceeded':['io-limit']");
        stored(job("7_2"), "");

        for (String line : List.of("report 7_1", "report 7")) {
            JsonNode sum = commands.json(line);
            assertThat(sum.path("reason").asText()).isEqualTo("gpu-limit");
            assertThat(sum.path("state").asText()).isEqualTo("archived");
            assertThat(sum.path("exceeded")).map(JsonNode::asText).containsExactly("memory-limit", "io-limit");
        }
        assertThat(commands.run("report 7")).contains("1 completed", "1 gpu-limit");
    }

    @Test
    void theWordsAreHarmless() throws IOException {
        String word = "'=\\u001b[2J\\n'";
        stored(job("7_1"), "'reason':%1$s,'mode':%1$s,'exceeded':[%1$s]".formatted(word));
        stored(job("7_2").running(), "'state':" + word);
        stored(job("7_3"), "'reason':'" + "x".repeat(5000) + "'");

        for (String line :
                List.of("history", "history --exceeded", "history --csv", "report 7", "report 7_1", "report 7_2")) {
            assertThat(commands.run(line)).contains("\\x1b[2J\\x0a").doesNotContain("\033", ",=", "xxxx");
        }
    }

    @Test
    void unknownIsNoWordToType() {
        List<Runnable> uses = List.of(
                () -> commands.run("history --reason unknown"),
                () -> Keyword.parse(Scheduler.class, "unknown"),
                () -> Keyword.parse(Mode.class, "unknown"));
        for (Runnable use : uses) {
            assertThatThrownBy(use::run).message().contains("write one of").doesNotContain(", unknown", "of unknown");
        }
    }
}
