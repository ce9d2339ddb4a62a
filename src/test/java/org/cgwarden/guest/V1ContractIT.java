package org.cgwarden.guest;

/** Cgroup v1 alone, as on RHEL 8. */
class V1ContractIT extends GuestContract {
    V1ContractIT() {
        super("v1");
    }
}
