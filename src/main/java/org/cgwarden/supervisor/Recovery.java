package org.cgwarden.supervisor;

import com.google.common.collect.Sets;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Event.TakenOver.From;
import org.cgwarden.lifecycle.Home;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.state.JobStateStore;
import org.cgwarden.supervisor.Supervisor.Found;
import org.cgwarden.tools.Backoff;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over what an earlier agent left. It runs before the loop does, on the thread that will run it. */
@Singleton
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final Backoff TRY_AGAIN = new Backoff(Span.millis(50), Span.seconds(2));

    private final Platform platform;
    private final Kernel kernel;
    private final JobStateStore store;
    private final Supervisor supervisor;
    private final Provider<Settings> settings;
    private final NodeName node;

    @Inject
    public Recovery(
            Platform platform,
            Kernel kernel,
            JobStateStore store,
            Supervisor supervisor,
            Provider<Settings> settings,
            NodeName node) {
        this.platform = platform;
        this.kernel = kernel;
        this.store = store;
        this.supervisor = supervisor;
        this.settings = settings;
        this.node = node;
    }

    /** The state file and the cgroups that an earlier agent left of a job. {@code cgroups} is null if it has none. */
    private record Remains(
            JobKey key, boolean hasFile, @Nullable CgroupName cgroups) {}

    /** Throws if the jobs cannot even be listed, since an agent that went on would take them for gone. */
    public void run() {
        store.discardLeftovers();
        Map<JobKey, CgroupName> cgroups = new LinkedHashMap<>();
        kernel.existing().forEach(name -> cgroups.put(name.key(), name));
        Set<JobKey> saved = store.keys();
        List<Found> jobs = new ArrayList<>();
        for (JobKey key : Sets.union(saved, cgroups.keySet())) {
            Remains remains = new Remains(key, saved.contains(key), cgroups.get(key));
            try {
                find(remains, false).ifPresent(jobs::add);
            } catch (IOException | RuntimeException failed) {
                LOG.error("{}; trying again", Text.printable(FileFaults.withFile(failed)));
                Optional.ofNullable(remains.cgroups).map(this::standIn).ifPresent(jobs::add);
                tryAgain(remains, TRY_AGAIN.first());
            }
        }
        if (!jobs.isEmpty()) {
            LOG.info("took over {}", Text.count(jobs.size(), "job"));
            jobs.sort(Comparator.comparing((Found found) -> found.job().startedAt())
                    .thenComparing(found -> found.job().facts().key().hex()));
            supervisor.takeOver(jobs);
        }
    }

    private void tryAgain(Remains remains, Span pause) {
        Consumer<Optional<Found>> done = found -> found.ifPresentOrElse(
                job -> {
                    LOG.info("the state of {} can be read again", job.job());
                    supervisor.takeOver(List.of(job));
                },
                () -> supervisor.relieve(remains.key));
        platform.timer(() -> platform.offload(
                        Platform.Pool.STATE,
                        () -> find(remains, true),
                        done,
                        failure -> tryAgain(remains, TRY_AGAIN.after(pause))))
                .setIn(pause);
    }

    /** Empty if there is no job to take over. Throws if that cannot be told just now. */
    private Optional<Found> find(Remains remains, boolean late) throws IOException {
        CgroupName name = remains.cgroups;
        try {
            if (remains.hasFile) {
                return Optional.of(restore(store.load(remains.key), late));
            }
        } catch (JobStateStore.Damaged damaged) {
            LOG.error("{}", Text.printable(FileFaults.withFile(damaged)));
            store.setAside(remains.key, name != null);
        }
        if (name == null) {
            return Optional.empty();
        }
        JobCgroup cgroup = kernel.cgroupOf(name, CgroupPaths.NONE);
        // Empty cgroups with no state are from a start that was never answered.
        if (!remains.hasFile && cgroup.processes().isEmpty() && cgroup.remove()) {
            return Optional.empty();
        }
        From from =
                cgroup.isMarkedEnded() && cgroup.processes().isEmpty() ? From.LOST_STATE_OF_ENDED_JOB : From.LOST_STATE;
        return Optional.of(
                madeUp(name, kernel.ownerOf(cgroup), cgroup.counters().inForce().cpus(), from));
    }

    private Found restore(JobState state, boolean late) {
        JobFacts facts = state.record().facts();
        boolean rebooted = !state.bootId().equals(kernel.bootId());
        Event.TakenOver event = new Event.TakenOver(
                rebooted ? From.EARLIER_BOOT : From.STATE,
                late ? Span.UNLIMITED : platform.now().minus(state.savedAt()),
                rebooted || store.hasSpare(facts.key()));
        CgroupPaths schedulers =
                kernel.cgroupOf(CgroupName.of(facts), state.home().schedulers()).foreign();
        return new Found(
                state.toJob(event, schedulers, kernel.machine().online().size()), event);
    }

    /**
     * A job that stands in for one whose state cannot be read. It keeps other jobs from taking that job's id, CPUs and
     * GPUs.
     */
    private Found standIn(CgroupName name) {
        JobCgroup cgroup = kernel.cgroupOf(name, CgroupPaths.NONE);
        CpuSet cpus = null;
        Kernel.Owner owner = Kernel.Owner.UNKNOWN;
        try {
            cpus = cgroup.counters().inForce().cpus();
            owner = kernel.ownerOf(cgroup);
        } catch (RuntimeException failed) {
            LOG.warn("job {}: {}", name.id(), failed.getMessage());
        }
        return madeUp(name, owner, cpus, From.UNREAD_STATE);
    }

    /** A job made up from its cgroups. It can be listed, released and ended, but the agent enforces no limit on it. */
    private Found madeUp(CgroupName name, Kernel.Owner owner, @Nullable CpuSet bound, From from) {
        CpuSet cpus =
                bound == null || bound.containsAll(kernel.machine().topology().cpus()) ? null : bound;
        JobFacts facts = new JobFacts(
                name.key(),
                name.id(),
                null,
                node.text(),
                owner.name(),
                owner.uid(),
                null,
                null,
                cpus == null ? 1 : Math.max(1, cpus.size()),
                settings.get().policy().mode(),
                platform.date(),
                Labels.NONE);
        JobState state = JobState.initial(
                facts,
                Limits.none(Source.LOST_STATE),
                JobTreatment.fixed(OnOom.PROCESS),
                new JobState.Placement(cpus, true, Gpus.NONE, new Home.Owned()),
                null,
                kernel.bootId(),
                platform.now());
        Event.TakenOver event = new Event.TakenOver(from, Span.UNLIMITED, true);
        return new Found(
                state.toJob(event, CgroupPaths.NONE, kernel.machine().online().size()), event);
    }
}
