package org.cgwarden.cli.job;

import java.util.List;
import java.util.Optional;
import org.cgwarden.config.Settings;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.GpuRequest;
import org.cgwarden.model.job.Mode;
import org.cgwarden.policy.Grant;
import org.cgwarden.scheduler.Allocation;
import org.jspecify.annotations.Nullable;

/** Who chooses a new job's GPUs, given {@code gpus.source} and what its scheduler has said. */
record GpuPlan(Settings.Gpus.Source source, Optional<Allocation> allocation) {
    private boolean followsScheduler() {
        return source == Settings.Gpus.Source.SCHEDULER
                || (source == Settings.Gpus.Source.ALLOCATE && isHeldByScheduler());
    }

    private boolean isHeldByScheduler() {
        return allocation.filter(job -> job.held().contains(Controller.DEVICES)).isPresent();
    }

    /** The count that the scheduler asks cgwarden to allocate. */
    @Nullable
    Integer scheduled() {
        return source == Settings.Gpus.Source.NONE || followsScheduler()
                ? null
                : allocation
                        .map(Allocation::gpus)
                        .map(List::size)
                        .filter(count -> count > 0)
                        .or(() -> allocation.map(job -> job.limits().gpus()))
                        .orElse(null);
    }

    GpuRequest request(Grant grant) {
        boolean enforced = grant.mode() == Mode.ENFORCE;

        if (source == Settings.Gpus.Source.NONE) {
            return GpuRequest.NONE;
        }
        List<Integer> chosen =
                allocation.isEmpty() ? List.of() : allocation.get().gpus();
        if (followsScheduler() || (!enforced && allocation.isPresent())) {
            // A scheduler that does not tell may have granted any.
            return chosen == null ? GpuRequest.NONE : new GpuRequest(0, chosen, enforced && !isHeldByScheduler());
        }
        return enforced ? new GpuRequest(grant.gpus(), null, true) : GpuRequest.NONE;
    }
}
