package org.cgwarden.simulation;

import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.v1.V1OomTally;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** The agent's watch. On v1 it is the real tally, over two eventfds. */
final class ModelOomWatch implements OomWatch {
    private final World world;
    private final ModelKernel kernel;
    private final ModelCgroup cgroup;
    private final Runnable handler;
    private final V1OomTally tally = new V1OomTally();
    private long own;
    private long parents;
    private long seenHits;
    private @Nullable Span ownLimitAt;
    private @Nullable Span poolAt;

    ModelOomWatch(World world, ModelKernel kernel, ModelCgroup cgroup, Runnable handler) {
        this.world = world;
        this.kernel = kernel;
        this.cgroup = cgroup;
        this.handler = handler;
    }

    void ring() {
        own++;
        world.inAgent(world.millis(0, 1), () -> {
            if (cgroup.listeners.contains(this) && own > 0) {
                handler.run();
            }
        });
    }

    /** The parent hears first, and the job perhaps much later. */
    void hearPool(Span delay) {
        poolAt = world.now();
        if (!world.v2) {
            parents++;
            world.after(delay, this::ring);
        }
    }

    @Override
    public OomEvidence read() {
        world.mayDieOrStall();
        long kills = cgroup.oomKills;
        if (world.v2) {
            own = 0;
            ownLimitAt = cgroup.ownHits > seenHits ? world.now() : ownLimitAt;
            seenHits = cgroup.ownHits;
            return new OomEvidence(ownLimitAt, kills > 0 ? poolAt : null, null, kills, false, kernel.poolRanOut);
        }
        tally.read(this::takeOwn, this::takeParents, this::isFull, world::now);
        return new OomEvidence(tally.ownLimitAt(), tally.poolAt(), null, kills, isFull(), kernel.poolRanOut);
    }

    private long takeOwn() {
        long count = own;
        own = 0;
        return count;
    }

    private long takeParents() {
        world.mayDieOrStall();
        if (kernel.poolRanOut && world.faulty(0.03)) {
            // Just between the two reads, which a stall alone seldom hits.
            kernel.runOut(Reason.POOL_OUT_OF_MEMORY);
        }
        long count = parents;
        parents = 0;
        return count;
    }

    private boolean isFull() {
        world.call();
        return cgroup.peakedAtLimit;
    }

    @Override
    public void follow(Pid process) {}

    @Override
    public void close() {
        cgroup.listeners.remove(this);
    }
}
