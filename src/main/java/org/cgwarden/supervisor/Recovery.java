package org.cgwarden.supervisor;

import com.google.common.collect.Maps;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.JobState;
import org.cgwarden.lifecycle.Task;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Gpus;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Limits;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Source;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.state.StateStore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over what an earlier agent left. It runs before the loop does, on the thread that will run it. */
@Singleton
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final Span READ_AGAIN = Span.seconds(2);

    private final Platform platform;
    private final Kernel kernel;
    private final StateStore store;
    private final JobTable table;
    private final Supervisor supervisor;
    private final Provider<Settings> settings;
    private final NodeName node;

    @Inject
    public Recovery(
            Platform platform,
            Kernel kernel,
            StateStore store,
            JobTable table,
            Supervisor supervisor,
            Provider<Settings> settings,
            NodeName node) {
        this.platform = platform;
        this.kernel = kernel;
        this.store = store;
        this.table = table;
        this.supervisor = supervisor;
        this.settings = settings;
        this.node = node;
    }

    /** Throws if the jobs cannot even be listed, since an agent that went on would take them for gone. */
    public void run() {
        Map<JobKey, CgroupName> unclaimed = new HashMap<>(Maps.uniqueIndex(kernel.existing(), CgroupName::key));
        Map<Job, Event.Adopted> jobs = new TreeMap<>(Comparator.comparing(Job::startedAt)
                .thenComparing(job -> job.facts().key().hex()));
        Map<JobKey, Boolean> unread = new LinkedHashMap<>();
        for (JobKey key : store.keys()) {
            CgroupName name = unclaimed.remove(key);
            try {
                JobState state = load(key, name != null);
                restore(state, name != null && state.record().phase() == Phase.ENDED && isEntered(name), jobs);
            } catch (IOException failed) {
                LOG.error("{}", Text.printable(FileFaults.withFile(failed)));
                if (name != null) {
                    salvage(name, jobs);
                }
                if (!(failed instanceof StateStore.Damaged)) {
                    unread.put(key, name != null);
                }
            }
        }
        unclaimed.values().stream().filter(name -> !sweep(name)).forEach(name -> salvage(name, jobs));
        if (!jobs.isEmpty()) {
            LOG.info("took over {}", Text.count(jobs.size(), "job"));
            supervisor.adopt(jobs);
        }
        unread.forEach(this::readAgainLater);
    }

    private JobState load(JobKey key, boolean hasCgroups) throws IOException {
        try {
            return store.load(key);
        } catch (StateStore.Damaged damaged) {
            store.setAside(key, hasCgroups);
            throw damaged;
        }
    }

    private void restore(JobState state, boolean entered, Map<Job, Event.Adopted> jobs) {
        boolean rebooted = !state.bootId().equals(kernel.bootId());
        CgroupPaths foreign = kernel.cgroupOf(CgroupName.of(state.record().facts()), state.foreign())
                .foreign();
        jobs.put(
                Job.of(state, foreign, rebooted),
                new Event.Adopted(
                        rebooted,
                        false,
                        rebooted || store.hasSpare(state.record().facts().key()),
                        entered));
    }

    /** Nobody was told of cgroups that have no state. Returns whether they were empty, and are gone. */
    private boolean sweep(CgroupName name) {
        return !isEntered(name) && kernel.cgroupOf(name, CgroupPaths.NONE).remove();
    }

    private boolean isEntered(CgroupName name) {
        return !kernel.cgroupOf(name, CgroupPaths.NONE).processes().isEmpty();
    }

    /** Makes up a job that can be seen, released and ended, and that no limit of the agent's will kill. */
    private void salvage(CgroupName name, Map<Job, Event.Adopted> jobs) {
        JobCgroup cgroup = kernel.cgroupOf(name, CgroupPaths.NONE);
        Kernel.Owner owner = kernel.ownerOf(cgroup);
        CpuSet bound = cgroup.counters().inForce().cpus();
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
                platform.date());
        JobState state = JobState.initial(
                facts,
                Limits.none(Source.LOST_STATE),
                Conduct.fixed(OnOom.PROCESS),
                cpus,
                true,
                Gpus.NONE,
                null,
                kernel.bootId(),
                platform.now());
        jobs.put(Job.of(state, CgroupPaths.NONE, false), new Event.Adopted(false, true, true, false));
    }

    /** The disk failed, and the file may be whole. Its job takes the place of the salvaged one, unless that has ended. */
    private void readAgainLater(JobKey key, boolean hadCgroups) {
        table.find(key).ifPresent(salvaged -> salvaged.awaitsState = true);
        Consumer<JobState> read = state -> {
            Job salvaged = table.find(key).map(entry -> entry.job).orElse(null);
            boolean untouched = salvaged != null && salvaged.isRunning() && salvaged.is(Job.Mark.SALVAGED);
            if (untouched && isBeingChanged(Objects.requireNonNull(salvaged))) {
                readAgainLater(key, hadCgroups);
            } else if (untouched || !hadCgroups) {
                LOG.info(
                        "the state of job {} can be read again",
                        state.record().facts().id());
                Map<Job, Event.Adopted> jobs = new HashMap<>();
                restore(state, salvaged != null && !salvaged.is(Job.Mark.UNSEEN), jobs);
                supervisor.adopt(jobs);
            }
        };
        platform.timer(() -> platform.offload(Platform.Pool.STATE, () -> load(key, hadCgroups), read, failure -> {
                    if (failure.getCause() instanceof StateStore.Damaged) {
                        table.find(key).ifPresent(salvaged -> salvaged.awaitsState = false);
                    } else {
                        readAgainLater(key, hadCgroups);
                    }
                }))
                .setIn(READ_AGAIN);
    }

    private static boolean isBeingChanged(Job job) {
        return job.changes() > 0 || job.agenda().tasks().containsKey(Task.FREEZE);
    }
}
