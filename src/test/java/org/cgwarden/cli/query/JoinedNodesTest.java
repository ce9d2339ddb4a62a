package org.cgwarden.cli.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.cgwarden.report.SampleJob.job;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;
import org.cgwarden.model.Verdict;
import org.cgwarden.record.archive.ArchiveWriter;
import org.cgwarden.record.history.History;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What report and history make of the archive. */
class JoinedNodesTest {
    @TempDir
    Path files;

    private Path archive;
    private RecordCommands here;
    private Uid self;

    @BeforeEach
    void prepare() throws IOException {
        archive = Files.createDirectory(files.resolve("archive"));
        here = new RecordCommands(Files.createDirectory(files.resolve("n1")), archive);
        self = new Uid((Integer) Files.getAttribute(files, "unix:uid"));
    }

    private void archived(String node, SampleJob... jobs) throws IOException {
        Path state = Files.createDirectories(files.resolve(node));
        History history = new History(state, Size.mebibytes(1));
        JobRecord last = null;
        for (SampleJob job : jobs) {
            last = job.on(node).of("me", self).record();
            history.append(last);
        }
        String lastKey = last.facts().key().hex();
        Path cursor = state.resolve("archive.cursor");
        try (ArchiveWriter writer = new ArchiveWriter(archive, state, node, history)) {
            writer.start();
            await().atMost(Duration.ofMinutes(1))
                    .until(() ->
                            Files.exists(cursor) && Files.readString(cursor).contains(lastKey));
        }
    }

    @Test
    void oneNodesKillIsTheJobsReason() throws IOException {
        archived("n1", job("5").holding(1, "0-1").ended(Verdict.of(Reason.ENDED_BY_SCHEDULER), null));
        archived("n2", job("5").holding(1, "0-1").killed(Reason.MEMORY_LIMIT).times("50s", "30s"));

        JsonNode job = here.json("report 5");
        assertThat(job.path("reason").asText()).isEqualTo("memory-limit");
        assertThat(job.path("node").asText()).isEqualTo("n1,n2");
        assertThat(job.path("nodes")).hasSize(2);
        assertThat(job.path("slots").asInt()).isEqualTo(2);
        assertThat(job.path("cpu_seconds").asInt()).isEqualTo(120);
        assertThat(job.path("cpu_efficiency").asDouble()).isEqualTo(0.4);
        assertThat(here.run("report 5"))
                .startsWith("cgwarden: job 5 killed: memory limit of 350 MiB")
                .contains("That is n2, one of the job's 2 nodes");
        assertThat(here.json("history")).containsExactly(job);
        assertThat(here.json("history --reason memory-limit")).containsExactly(job);
        assertThat(here.json("history --node n1")).containsExactly(job);
        assertThat(here.json("history --reason ended-by-scheduler")).isEmpty();
        assertThat(here.json("history --local").at("/0/node").asText()).isEqualTo("n1");
        assertThat(here.json("history --summary").at("/0/jobs").asInt()).isEqualTo(2);
    }

    @Test
    void attemptsAndReusedIdsStayApart() throws IOException {
        archived("n1", job("5").attempt("0"), job("6"), job("7"), job("7").startedLater(101));
        archived("n2", job("5").attempt("1").startedLater(200), job("6").startedLater(86_400));
        assertThat(here.ids("history"))
                .containsExactlyInAnyOrder("5", "5", "6", "6", "7", "7")
                .endsWith("7", "5", "6");
        assertThat(here.json("report 5").path("node").asText()).isEqualTo("n2");
        assertThat(here.json("report 6").path("node").asText()).isEqualTo("n2");
    }

    @Test
    void aRunningJobShowsAKillElsewhere() throws IOException {
        archived("n2", job("5").killed(Reason.CPU_TIME_LIMIT));
        here.running.add(job("5").of("me", self).running().record());
        assertThat(here.run("report 5")).contains("killed: CPU time limit", "running");
        assertThat(here.run("report 5 --brief")).startsWith("cgwarden: job 5 has run for");
    }

    @Test
    void aMissingArchiveIsSaidToBeMissing() throws IOException {
        Files.delete(archive);
        assertThatThrownBy(() -> here.run("history")).hasMessageContaining("does not exist");
        here.ended(job("5"));
        assertThat(here.ids("history")).containsExactly("5");
        assertThat(here.errors).contains("records may be missing");
        assertThatThrownBy(() -> here.run("report 6")).hasMessageContaining("cannot read the archive");
    }
}
