package org.cgwarden.linux;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.Sighting;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OomReportsTest {
    private static final String SCOPE =
            "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=x,mems_allowed=0,oom_memcg=%s,task_memcg=/pool/job.7.ab,task=a] b,pid=41,uid=0";
    private static final List<String> JOB = List.of("job.7.ab");

    private final OomReports reports = new OomReports(new Size(4096));

    private static String victim(int pid, String task) {
        return "Memory cgroup out of memory: Killed process %d (%s) total-vm:9kB, anon-rss:1000kB, file-rss:20kB, shmem-rss:4kB, UID:0 pgtables:4kB oom_score_adj:0"
                .formatted(pid, task);
    }

    private void log(String... lines) {
        Stream.of(lines).forEach(line -> reports.take(line, Span.seconds(5)));
    }

    private static List<String> names(List<Sighting> seen) {
        return Lists.transform(seen, one -> one.task() + " " + one.process().memory());
    }

    @ParameterizedTest
    @CsvSource({"'',''", "rss_anon rss_file rss_shmem, 1 2 3"})
    void theTableIsReadByItsHeadings(String headings, String cells) {
        log(
                "[  pid  ]   uid  tgid total_vm      rss " + headings + " pgtables_bytes swapents oom_score_adj name",
                "[     40]     0    40      999       64 " + cells + " 4096 0 -1000 sh",
                "[     39]     0    39      999     9999 " + cells + " 4096 0 0 slurmstepd",
                "[     41]     0    41      999      256 " + cells + " 4096 0 0 a] b",
                SCOPE.formatted("/pool/job.7.ab"),
                victim(41, "a] b"));

        assertThat(names(reports.about(JOB, Span.ZERO).own())).containsExactly("a] b 1 MiB", "sh 256 KiB");
        assertThat(reports.about(List.of("job.7.a"), Span.ZERO)).isEqualTo(OomTestimony.NONE);
        assertThat(reports.about(JOB, Span.seconds(6))).isEqualTo(OomTestimony.NONE);
    }

    @Test
    void aKillIsPlacedOnlyByItsOwnScopeLine() {
        assertThat(reports.take(SCOPE.formatted("/pool"), Span.ZERO)).isEmpty();

        assertThat(reports.take(victim(41, "a"), Span.ZERO)).contains(new OomReports.Hint("/pool/job.7.ab", false));
        assertThat(reports.take(victim(42, "a"), Span.ZERO)).contains(new OomReports.Hint(null, false));
        assertThat(reports.take(victim(43, "a").replace("Memory cgroup out", "Out"), Span.ZERO))
                .contains(new OomReports.Hint(null, true));
    }

    @Test
    void theHostsShortageIsKnownFromItsScopeLineOrInABurstFromItsVictim() {
        log(SCOPE.formatted("/pool"), victim(41, "a"));
        assertThat(reports.hostRanOutAt()).isNull();

        reports.take(SCOPE.replace("oom_memcg=%s", "global_oom"), Span.seconds(6));
        assertThat(reports.hostRanOutAt()).isEqualTo(Span.seconds(6));
        reports.take(victim(43, "a").replace("Memory cgroup out", "Out"), Span.seconds(7));
        assertThat(reports.hostRanOutAt()).isEqualTo(Span.seconds(7));
    }

    @Test
    void aPoolsTableHoldsOtherJobsAndIsNotShown() {
        log("[  pid  ] uid rss name", "[ 9] 5 9999 theirs", SCOPE.formatted("/pool"), victim(41, "a] b"));

        assertThat(names(reports.about(JOB, Span.ZERO).own())).containsExactly("a] b 1 MiB");
    }

    @Test
    void inABurstOnlyAGroupKillIsPlacedAndALostLineLeavesNoList() {
        log(
                victim(50, "other"),
                victim(51, "ours"),
                "Tasks in /pool/job.7.ab are going to be killed due to memory.oom.group set");

        assertThat(names(reports.about(JOB, Span.ZERO).own())).containsExactly("ours 1 MiB");
        assertThat(names(reports.about(JOB, Span.ZERO).unplaced())).containsExactly("other 1 MiB");
        reports.skip(Span.seconds(5));
        assertThat(reports.about(JOB, Span.ZERO).unplaced()).isEmpty();
    }
}
