package org.cgwarden.guest;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.contract.MainJob;
import org.cgwarden.contract.SharedNode;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Linux 5.10 on cgroup v2, which has neither memory.peak nor cgroup.kill. */
@Tag(Guest.TAG)
class OldKernelIT extends SharedNode implements MainJob {
    @Override
    protected Node startNode() {
        Node node = Guest.boot("--kernel", "5.10");
        assertThat(node.sh("uname -r").text()).startsWith("5.10.");
        return node;
    }

    @Test
    void thePeakIsUnknownAndMemoryIsSampled() {
        jobs().start("sampled", "--memory 100M");
        jobs().execUntilReady("sampled", "hold 40 3600 | sed -u s/40/ready/");

        JobReport job = jobs().end("sampled");

        assertThat(job.isNull("memory_peak_bytes")).isTrue();
        assertThat(job.mebibytes("memory_resident_bytes")).isBetween(40.0, 50.0);
    }
}
