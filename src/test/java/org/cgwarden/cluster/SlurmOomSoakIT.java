package org.cgwarden.cluster;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Enough OOM kills beside Slurm's cgroups to show a race that is lost once in fifty. */
@Tag("soak")
class SlurmOomSoakIT extends OnSlurm {
    @Override
    Slurm start() {
        return Slurm.start(release, Watching.PLUGINS + Slurm.realNode(), "ConstrainCores=yes\nConstrainRAMSpace=yes");
    }

    @Override
    void prepare() {
        cluster().startAgent("");
    }

    @Test
    void slurmSaysOutOfMemoryOfTwoHundredJobsInTwoHundred() {
        OomKills.expectSlurmToTell(cluster(), 200);
    }
}
