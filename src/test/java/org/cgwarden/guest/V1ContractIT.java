package org.cgwarden.guest;

import org.cgwarden.contract.Contract;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;

/** The contract on cgroup v1 alone under systemd, as on RHEL 8. */
@Tag(Guest.TAG)
class V1ContractIT extends Contract implements WholeMachine {
    @Override
    public String layout() {
        return "v1";
    }

    @Override
    protected Node startNode() {
        return boot();
    }
}
