package org.cgwarden.contract;

import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;

/** The contract on this host's own cgroups. */
@NeedsSandbox
class SandboxContractIT extends Contract implements WatchedJobs, WatchedLsfJobs {
    @Override
    protected Node startNode() {
        return Node.sandbox();
    }
}
