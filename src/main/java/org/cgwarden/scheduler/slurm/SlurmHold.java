package org.cgwarden.scheduler.slurm;

import java.util.Set;
import org.cgwarden.model.host.Controller;

/**
 * The controllers in which Slurm's own cgroups hold this node's jobs. No rule of cgwarden's can change those limits.
 *
 * @param limitsMemory whether Slurm keeps a job there to the memory that it asked for
 */
public record SlurmHold(Set<Controller> controllers, boolean limitsMemory) {
    public static final SlurmHold NOTHING = new SlurmHold(Set.of(), false);

    /** {@link #NOTHING} unless a slurmd runs on this node. */
    public static SlurmHold here() {
        return Slurmd.running()
                .flatMap(SlurmConf::findFor)
                .map(conf -> new SlurmHold(SlurmSite.of(conf).notOurs(), conf.constrains("ConstrainRAMSpace")))
                .orElse(NOTHING);
    }
}
