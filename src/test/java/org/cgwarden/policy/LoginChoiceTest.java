package org.cgwarden.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;

import java.util.List;
import java.util.function.Predicate;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoginChoiceTest {
    private static final JobRecord OLD = job("old").running().record();
    private static final JobRecord MIDDLE = job("middle").running().record();
    private static final JobRecord NEW = job("new").running().record();
    private static final JobRecord SUSPENDED =
            job("suspended").running().suspended("1s", true).record();
    private static final JobRecord KILLED =
            job("killed").killed(Reason.MEMORY_LIMIT).record();
    private static final JobRecord RELEASED =
            job("released").ended(Verdict.of(Reason.RELEASED), null).record();
    private static final Predicate<JobFacts> UNASKED = job -> {
        throw new AssertionError("a needless question about " + job.id());
    };

    @Test
    void theOnlyJobNeedsNoClue() {
        assertThat(chosen(List.of(OLD, SUSPENDED, KILLED), List.of(UNASKED))).isEqualTo("old");
    }

    @Test
    void withoutAClueThatFitsItIsTheNewest() {
        assertThat(chosen(List.of(OLD, NEW), List.of())).isEqualTo("new");
        assertThat(chosen(List.of(OLD, NEW, RELEASED), List.of(from()))).isEqualTo("new");
    }

    @Test
    void theFirstClueThatFitsDecidesAndTheNextBreaksItsTie() {
        List<JobRecord> jobs = List.of(OLD, MIDDLE, NEW);

        assertThat(chosen(jobs, List.of(from(), from("old"), UNASKED))).isEqualTo("old");
        assertThat(chosen(jobs, List.of(from("old", "middle")))).isEqualTo("middle");
        assertThat(chosen(jobs, List.of(from("old", "middle"), from("old", "new"))))
                .isEqualTo("old");
    }

    @Test
    void aSuspendedOrEndedJobTakesNoLoginWhateverTheClues() {
        assertThat(chosen(List.of(), List.of())).isEqualTo("none");
        assertThat(chosen(List.of(SUSPENDED, KILLED), List.of())).isEqualTo("none");
        assertThat(chosen(List.of(OLD, NEW, SUSPENDED, KILLED), List.of(from("suspended", "killed"))))
                .isEqualTo("new");
    }

    @Test
    void aLoginFromAReleasedJobIsNotPutUnderAnothersLimits() {
        assertThat(chosen(List.of(RELEASED, NEW), List.of(from("released")))).isEqualTo("none");
    }

    @Test
    void aJobLetsItsOwnerInWhileItMayBeRunningOrIsOnlyAudited() {
        JobRecord lost = job("lost").ended(Verdict.of(Reason.LOST), null).record();
        JobRecord audited = job("audited")
                .running()
                .audited(Reason.MEMORY_LIMIT)
                .suspended("1s", true)
                .record();

        assertThat(List.of(OLD, RELEASED, lost, audited)).allMatch(LoginChoice::letsOwnerIn);
        assertThat(List.of(SUSPENDED, KILLED, job("completed").record())).noneMatch(LoginChoice::letsOwnerIn);
    }

    @Test
    void aRefusalNamesTheSuspendedJobOrElseTheLastThatEnded() {
        assertThat(LoginChoice.whyRefused("ada", List.of())).startsWith("ada has no job on this node: log in");
        assertThat(LoginChoice.whyRefused("ada", List.of(SUSPENDED, KILLED))).startsWith("job suspended is suspended");
        assertThat(LoginChoice.whyRefused("ada", List.of(job("done").record(), KILLED)))
                .endsWith("job killed has ended (memory-limit); see cgwarden report killed");
    }

    @ParameterizedTest
    @CsvSource({"n02, true", "N03.cluster.example, true", "n01, false", "n2, false", "n02-ib, false", "10.0.0.2, false"
    })
    void aHostIsMatchedByItsShortNameAmongAJobsOtherNodes(String host, boolean expected) {
        JobFacts job = job("wide").on("n01", "n[01-03],10").running().record().facts();

        assertThat(LoginChoice.runsOn(() -> host).test(job)).isEqualTo(expected);
    }

    @Test
    void noNameIsLookedUpForAJobOfOneNode() {
        Predicate<JobFacts> clue = LoginChoice.runsOn(() -> {
            throw new AssertionError("a needless lookup");
        });

        assertThat(clue.test(OLD.facts())).isFalse();
    }

    private static Predicate<JobFacts> from(String... ids) {
        return job -> List.of(ids).contains(job.id().text());
    }

    private static String chosen(List<JobRecord> jobs, List<Predicate<JobFacts>> clues) {
        return LoginChoice.choose(jobs, clues)
                .map(job -> job.facts().id().text())
                .orElse("none");
    }
}
