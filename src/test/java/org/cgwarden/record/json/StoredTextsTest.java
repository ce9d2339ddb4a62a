package org.cgwarden.record.json;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.job.Warning.Kind;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class StoredTextsTest {
    @Test
    void everyKindOfWarningIsReadBack() {
        List<Warning> all = List.of(
                Warning.STATE_LOST,
                Warning.PARTLY_SEEN,
                Warning.END_UNSEEN,
                Warning.KILLS_UNSEEN,
                Warning.SUSPENSION_UNSEEN,
                Warning.ESCAPED,
                Warning.leftInCgroupOf("Slurm"),
                Warning.BAD_CPU_READING,
                Warning.ON_OOM_IGNORED,
                Warning.WARN_IGNORED,
                Warning.RERUNS_IGNORED,
                Warning.LOOSELY_BOUND,
                Warning.tooManyThreads(8, 1),
                Warning.GPUS_UNKNOWN,
                Warning.memoryLimitNotHeld(Size.mebibytes(64)),
                Warning.memoryChanged(Size.mebibytes(64), Size.UNLIMITED),
                Warning.pidsChanged(new Count(5), new Count(9)),
                Warning.cpusChanged(CpuSet.parse("0"), CpuSet.parse("0-3")),
                Warning.worded(Kind.OTHER, "the words of a later release"));

        assertThat(all).extracting(Warning::kind).containsExactly(Kind.values());
        assertThat(all.stream().map(Warning::text).map(StoredTexts::warning)).containsExactlyElementsOf(all);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            STATE_LOST|its state could not be read, so its time limits were lost, and it has run for longer than is shown
            ESCAPED|a process left its cgroups, and was then neither limited nor counted
            LEFT_OUTSIDE|a process stays in LSF's cgroup, where cgwarden neither limits nor counts it
            BAD_CPU_READING|its CPU counter gave an impossible reading, which was ignored
            ON_OOM_IGNORED|CGWARDEN_ON_OOM is ignored: set it to job or process
            LOOSELY_BOUND|it is bound only by affinity, which it could widen, because no cpuset is delegated to you
            TOO_MANY_THREADS|OMP_NUM_THREADS is 8, but the job has 1 CPU: unset it, or ask for more slots
            MEMORY_LIMIT_NOT_HELD|its memory limit of 64 MiB does not hold, since it lives in LSF's cgroup, which has none
            MEMORY_CHANGED|its memory limit was changed from outside, from 64 MiB to unlimited
            PIDS_CHANGED|its process limit was changed from outside, from 5 to 9
            CPUS_CHANGED|its set of CPUs was changed from outside, from 0 to 0-3
            OTHER|its memory limit is the kernel's alone: cannot open cgroup.event_control
            OTHER|its cgroups could not be removed
            """)
    void theWarningsOfEarlierReleasesKeepTheirMeaningAndText(Kind kind, String text) {
        assertThat(StoredTexts.warning(text).kind()).isEqualTo(kind);
        assertThat(StoredTexts.warning(text).text()).isEqualTo(text);
    }

    @ParameterizedTest
    @CsvSource({"BY,by SIGSEGV", "TIMED_OUT,its time ran out", "NAMES_LIMIT,by a memory limit", "OTHER,it was cancelled"
    })
    void aDetailGetsItsKindBack(Detail.Kind kind, String text) {
        assertThat(StoredTexts.detail(text)).isEqualTo(new Detail(kind, text));
    }

    @ParameterizedTest
    @EnumSource
    void aSchedulersSourcesAreReadBack(Scheduler scheduler) {
        for (Source source : List.of(Source.of(scheduler), Source.cgroupOf(scheduler), Source.REQUEST)) {
            assertThat(StoredTexts.source(source.text())).isEqualTo(source);
        }
    }
}
