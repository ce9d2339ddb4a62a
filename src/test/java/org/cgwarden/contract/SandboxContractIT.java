package org.cgwarden.contract;

import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Test;

/** The contract on this host's own cgroups. */
@NeedsSandbox
class SandboxContractIT extends Contract implements WatchedJobs, WatchedLsfJobs {
    @Override
    protected Node startNode() {
        return Node.sandbox();
    }

    /** Sandboxes share the kernel's log and its count of shared memory, so other tests would wake this agent. */
    @Test
    @Override
    public void aJobThatIdlesJustUnderItsCpuLimitHardlyWakesTheAgent() {
        agent().stop();
        agent().start("unshare --mount sh -c 'mount --bind /dev/null /dev/kmsg && cat /proc/meminfo >/run/meminfo"
                + " && mount --bind /run/meminfo /proc/meminfo && exec \"$@\"' -");
        try {
            super.aJobThatIdlesJustUnderItsCpuLimitHardlyWakesTheAgent();
        } finally {
            agent().stop();
            agent().start();
        }
    }
}
