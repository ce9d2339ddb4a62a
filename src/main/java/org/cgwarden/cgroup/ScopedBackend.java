package org.cgwarden.cgroup;

import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.CgroupPaths;

/** A back end whose subtree lies in a systemd scope. It keeps the scope running for as long as the subtree exists. */
public final class ScopedBackend implements CgroupBackend {
    private final CgroupBackend inner;
    private final SystemdScope scope;
    private final boolean leaveCallersUnit;

    /** {@code inner} must have {@code scope} as its placement. */
    public ScopedBackend(CgroupBackend inner, SystemdScope scope, boolean leaveCallersUnit) {
        this.inner = inner;
        this.scope = scope;
        this.leaveCallersUnit = leaveCallersUnit;
    }

    @Override
    public synchronized CgroupPaths open(String name, CgroupPaths saved) {
        try {
            scope.hold(name);
            if (leaveCallersUnit) {
                scope.shelterThisProcess();
            }
            return inner.open(name, saved);
        } catch (Refusal | SystemError failed) {
            if (CgroupName.within(saved).isEmpty()) {
                scope.release();
            }
            throw failed;
        }
    }

    @Override
    public synchronized void close() {
        inner.close();
        if (inner.existing().isEmpty()) {
            scope.release();
        }
    }

    @Override
    public String layout() {
        return inner.layout();
    }

    @Override
    public CpuSet refreshCpus() {
        return inner.refreshCpus();
    }

    @Override
    public CpuSet memoryNodes() {
        return inner.memoryNodes();
    }

    @Override
    public boolean limitsSwap() {
        return inner.limitsSwap();
    }

    @Override
    public boolean confinesCpus() {
        return inner.confinesCpus();
    }

    @Override
    public boolean limitPool(Size size) {
        return inner.limitPool(size);
    }

    @Override
    public JobCgroup cgroupOf(CgroupName name, CgroupPaths foreign) {
        return inner.cgroupOf(name, foreign);
    }

    @Override
    public CgroupPaths subtree() {
        return inner.subtree();
    }
}
