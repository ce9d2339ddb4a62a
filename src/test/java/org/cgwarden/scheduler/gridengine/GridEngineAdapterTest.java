package org.cgwarden.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.apache.commons.io.file.PathUtils;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Fixtures;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class GridEngineAdapterTest {
    private static final String QSTAT = """
            <resource name="h_rt" type="qf">01:00:00</resource>
            <job_list state="running"><JB_job_number>70</JB_job_number>
              <hard_request name="h_rt" resource_contribution="0.000000">5</hard_request></job_list>
            <job_list state="running"><JB_job_number>7</JB_job_number>
              <JB_name>&lt;hard_request name="h_rt"&gt;1&lt;</JB_name>
              <hard_request name="h_rt" resource_contribution="0.000000">%s</hard_request></job_list>
            """;

    private final Fixtures master = new Fixtures();
    private final GridEngineAdapter adapter = new GridEngineAdapter(() -> Fixtures.SETTINGS, master);
    private final Path spool;
    private final Map<String, String> env;

    GridEngineAdapterTest(@TempDir Path jobs) throws IOException {
        spool = Files.createDirectory(jobs.resolve("7.3"));
        env = Map.of(
                "JOB_ID",
                "7",
                "SGE_TASK_ID",
                "3",
                "USER",
                "ada",
                "QUEUE",
                "all.q",
                "NSLOTS",
                "8",
                "SGE_JOB_SPOOL_DIR",
                spool.toString());
    }

    private Allocation describe(String config) throws IOException {
        Files.writeString(spool.resolve("config"), "host=node1\nhost_slots=2\n" + config.replace(' ', '\n'));
        return adapter.describe(env);
    }

    @ParameterizedTest
    @CsvSource({
        "h_vmem=300M h_rss=INFINITY, 629145600",
        "h_vmem=200m, 400000000",
        "h_vmem=1.5G h_rss=1g, 2000000000",
        "h_vmem=1G h_vmem_is_consumable_job=1 h_rss=600M, 1073741824",
        "h_rss=0x1000, 8192",
        "h_rss=1e6, 2000000",
        "h_vmem=INFINITY h_rss=infinity,"
    })
    void memoryIsTheLowerLimitTimesThisHostsSlots(String config, @Nullable Long bytes) throws IOException {
        LimitValues.Memory memory = describe(config).limits().memory();

        assertThat(memory == null ? null : memory.total(2).bytes()).isEqualTo(bytes);
    }

    @ParameterizedTest
    @CsvSource({"100, 100", "0:2:, 120", "1:00:00:00, 3600", "0, 3600", "INFINITY, 3600"})
    void theWallLimitIsTheLowerOfTheJobsAndTheQueues(String request, long seconds) throws IOException {
        master.answer("qstat", 0, QSTAT.formatted(request));

        assertThat(describe("").limits().wallTime()).isEqualTo(Span.seconds(seconds));
    }

    @Test
    void aSilentMasterLeavesTheOtherLimitsInForce() throws IOException {
        Allocation job = describe("h_cpu=60 s_cpu=50");

        assertThat(job.id().text()).isEqualTo("7_3");
        assertThat(job.limits())
                .isEqualTo(new LimitValues(2, null, null, Span.seconds(120), Span.seconds(100), Span.UNLIMITED, null));
        assertThat(job.origin().enforcesWallTime()).isFalse();
    }

    @Test
    void whileGridEnginePollsItKeepsTheWallLimitAndTheSoftSignal() throws IOException {
        describe("s_cpu=50");
        Allocation job = new GridEngineAdapter(() -> Fixtures.settings(false), master).describe(env);

        assertThat(job.origin().enforcesWallTime()).isTrue();
        assertThat(job.limits().cpuTimeSoft()).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"h_rss=1M job_arg1=x h_rss=9G", "h_rss=lots", "h_cpu=1:2:3:4:5"})
    void whatTheOwnerSpoiltGivesNoLimitsButAnObjection(String config) throws IOException {
        Allocation job = describe(config);

        assertThat(job.limits()).isEqualTo(LimitValues.NONE);
        assertThat(job.objection()).extracting(Refusal::fault).isEqualTo(Refusal.Fault.REQUEST);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1700000100", "1700000100250", "1700000100250000"})
    void theSpoolTellsWhenAJobEnded(String time) throws IOException {
        JobFacts job = Fixtures.facts(describe(""));
        Files.writeString(spool.resolve("usage"), "exit_status=0\nstart_time=1700000000\nend_time=" + time + "\n");

        assertThat(adapter.ending(env, job).schedulerStatus().endedAt())
                .isEqualTo(Instant.ofEpochSecond(1_700_000_100));
    }

    @Test
    void theSpoolTellsHowAJobEndedAndWhetherItIsGone() throws IOException {
        JobFacts job = Fixtures.facts(describe(""));
        Files.writeString(spool.resolve("usage"), "exit_status=137\nsignal=9\n");
        assertThat(adapter.ending(env, job)).isEqualTo(new SchedulerExit(false, null, 137, true));
        Files.writeString(spool.resolve("trace"), "x".repeat(100_000) + "[0:671]: mapped signal TSTP to signal KILL\n");
        assertThat(adapter.ending(env, job).byScheduler()).isTrue();

        assertThat(adapter.schedulerStatus(job, false).listing()).isEqualTo(Listing.LISTED);
        PathUtils.deleteDirectory(spool);
        assertThat(adapter.schedulerStatus(job, false).listing()).isEqualTo(Listing.GONE);
    }
}
