package org.cgwarden.scheduler.pbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.Labels;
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

class PbsAdapterTest {
    private final ConfigDir home;
    private final PbsAdapter adapter;
    private final Map<String, String> env = new HashMap<>(Map.of(
            "PBS_JOBID", "12.head",
            "PBS_SERVER", "head.example.org",
            "USER", "ada",
            "PBS_HOST", "n1.example.org",
            "PBS_HOST_COUNT", "1",
            "PBS_CHUNKS", "(n1:ncpus=1)",
            "PBS_PROJECT", "_pbs_project_default"));

    PbsAdapterTest(@TempDir Path directory) {
        home = new ConfigDir(directory);
        adapter = new PbsAdapter(directory);
        env.put("PBS_MOM_HOME", directory.toString());
    }

    private Allocation with(String name, String value) {
        env.put(name, value);
        return adapter.describe(env);
    }

    @ParameterizedTest
    @CsvSource({
        "12.head, 12",
        "0.HEAD.example.org, 0",
        "12[0].head, 12_0",
        "12.peer.org, 12.peer",
        "12[3].peer, 12.peer_3"
    })
    void onlyAnotherServersJobKeepsItsServersName(String given, String id) {
        assertThat(with("PBS_JOBID", given).id()).hasToString(id);
    }

    @ParameterizedTest
    @ValueSource(strings = {"12[].head", "12.head/../x", "x"})
    void anythingElseIsNoId(String given) {
        assertThatThrownBy(() -> with("PBS_JOBID", given))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("PBS_JOBID");
    }

    @ParameterizedTest
    @CsvSource({
        "(n1:ncpus=2:mem=102400kb), 2, 100M, , false",
        "(n1:ncpus=1:mem=1048576kb)+(n1:ncpus=1:mem=1GB:ngpus=2), 2, 2G, 2, true",
        "(n1[0]:ncpus=4:vmem=9gb+n1[1]:mem=1mw:hbmem=9gb), 4, 8M, , false",
        "(n1:ncpus=0:mem=0kb:ngpus=0), 1, , , false"
    })
    void theShareIsTheSumOfTheChunks(
            String chunks, int slots, @Nullable String memory, @Nullable Integer gpus, boolean severalTasks) {
        Allocation job = with("PBS_CHUNKS", chunks);

        LimitValues.Memory total = memory == null ? null : new LimitValues.Memory(Size.parse(memory), false);
        assertThat(job.limits()).isEqualTo(new LimitValues(slots, total, null, null, null, null, null).withGpus(gpus));
        assertThat(Fixtures.facts(job).hasSeveralTasks()).isEqualTo(severalTasks);
    }

    @ParameterizedTest
    @CsvSource({
        "scatter:exclhost, (n1[0]:ncpus=1), true",
        "excl, (N1:ncpus=1)+(n1:ncpus=1), true",
        "excl, (n1[0]:ncpus=1), false",
        "pack:shared, (n1:ncpus=1), false"
    })
    void aJobThatHasTheHostToItselfHoldsAllItsCpus(String place, String chunks, boolean all) {
        env.put("PBS_PLACE", place);

        assertThat(with("PBS_CHUNKS", chunks).heldCpus()).isEqualTo(all ? Integer.MAX_VALUE : 0);
    }

    @Test
    void cputIsInTheSecondsThatTheMomCharges() {
        assertThat(with("PBS_CPUT", "100").limits().cpuTime()).isEqualTo(Span.seconds(100));

        home.with("mom_priv/config", "\uFEFF$cputmult 0.5\r\n#$cputmult 4\r\n");
        assertThat(adapter.describe(env).limits().cpuTime()).isEqualTo(Span.seconds(200));
        assertThat(with("PBS_CPUT", "0").limits().cpuTime()).isNull();
    }

    @Test
    void theAccountOutranksTheProjectWhoseDefaultIsNone() {
        assertThat(adapter.describe(env).labels()).isEqualTo(Labels.NONE);
        assertThat(with("PBS_PROJECT", "sky").labels().account()).isEqualTo("sky");
        assertThat(with("PBS_ACCOUNT", "phys ics").labels().account()).isEqualTo("phys ics");
    }

    @ParameterizedTest
    @CsvSource({
        "3, , 3, false",
        "143, , 143, false",
        "265, , 137, true",
        "-11, it was requeued, , false",
        "-29, its time ran out, , false",
        "-4, OpenPBS gave it the status -4, , false"
    })
    void aNegativeStatusIsTheSchedulersDoing(
            String given, @Nullable String why, @Nullable Integer status, boolean signalled) {
        JobFacts job = Fixtures.facts(with("PBS_EXIT_STATUS", given));

        Detail detail = why == null ? null : why.equals("its time ran out") ? Detail.TIMED_OUT : Detail.of(why);
        assertThat(adapter.ending(env, job)).isEqualTo(new SchedulerExit(why != null, detail, status, signalled));
    }

    @Test
    void aJobIsGoneOnlyIfTheMomsDirectoryIsThereWithoutIt() {
        JobFacts job = Fixtures.facts(adapter.describe(env));
        assertThat(adapter.schedulerStatus(job, true).listing()).isEqualTo(Listing.UNKNOWN);

        home.with("mom_priv/jobs/13.head.JB", "");
        assertThat(adapter.schedulerStatus(job, true).listing()).isEqualTo(Listing.GONE);

        home.with("mom_priv/jobs/12.head.JB", "");
        assertThat(adapter.schedulerStatus(job, true).listing()).isEqualTo(Listing.LISTED);

        home.with("pbs-12.head.suspended", "");
        assertThat(adapter.schedulerStatus(job, true).listing()).isEqualTo(Listing.SUSPENDED);
    }
}
