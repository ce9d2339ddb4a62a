package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.model.job.JobRecord;
import org.junit.jupiter.api.Test;

class WholeJobTest {
    @Test
    void aReportNamesTheNodesWithoutARecord() {
        WholeJob whole = WholeJob.of(List.of(
                SampleJob.job("7").on("n1", "n[1-4]").record(),
                SampleJob.job("7").on("n3", "n[1-4]").record()));

        assertThat(whole.missingNodes()).containsExactly("n2", "n4");
        assertThat(whole.report()).contains("no record here from n2, n4", "one of the job's 4 nodes", "in these");
    }

    @Test
    void oneRecordOfSeveralIsNotTakenForTheWholeJob() {
        assertThat(WholeJob.of(List.of(SampleJob.job("7").on("n1", "n[1-2]").record()))
                        .report())
                .contains("for n1 alone", "no record here from n2");
    }

    @Test
    void suspendedTimeIsNotIdleTime() {
        JobRecord job = SampleJob.job("7")
                .times("1000s", "90s")
                .suspended("900s", false)
                .record();

        assertThat(job.cpuEfficiency()).isEqualTo(0.9);
        assertThat(OwnerText.message(job)).contains("was suspended for 15 min");
    }
}
