package org.cgwarden.guest;

/** Cgroup v1 beside a unified hierarchy that has no controller. */
class HybridContractIT extends GuestContract {
    HybridContractIT() {
        super("hybrid");
    }
}
