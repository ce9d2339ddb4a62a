package org.cgwarden.guest;

import org.cgwarden.contract.Incidents;
import org.cgwarden.contract.SharedNode;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;

/** systemd's hybrid layout. The rest of the contract runs without emulation, in SandboxContractIT. */
@Tag(Guest.TAG)
class HybridGuestIT extends SharedNode implements Incidents, WholeMachine {
    @Override
    public String layout() {
        return "hybrid";
    }

    @Override
    protected Node startNode() {
        return boot();
    }
}
