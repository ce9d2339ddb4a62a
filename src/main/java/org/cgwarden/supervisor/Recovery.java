package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Text;
import org.cgwarden.record.History;
import org.cgwarden.state.JobState;
import org.cgwarden.state.JobStateStore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over what an earlier agent left. It runs before the loop does, on the thread that will run it. */
@Singleton
final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    private final Guards tools;
    private final JobTable table;
    private final JobStateStore store;
    private final History history;
    private final CgroupBackend backend;
    private final Abandonment abandonment;

    @Inject
    Recovery(
            Guards tools,
            JobTable table,
            JobStateStore store,
            History history,
            CgroupBackend backend,
            Abandonment abandonment) {
        this.tools = tools;
        this.table = table;
        this.store = store;
        this.history = history;
        this.backend = backend;
        this.abandonment = abandonment;
    }

    boolean hasWork() {
        return !store.keys().isEmpty();
    }

    void run() {
        store.discardDrafts();
        Map<JobKey, CgroupName> unclaimed = new HashMap<>();
        backend.existing().forEach(name -> unclaimed.put(name.key(), name));
        List<JobState> states = new ArrayList<>();
        Set<JobKey> unreadable = new HashSet<>();
        for (JobKey key : store.keys()) {
            try {
                states.add(store.load(key));
                unclaimed.remove(key);
            } catch (IOException failed) {
                LOG.error("{}", Text.printable(String.valueOf(failed.getMessage())));
                unreadable.add(key);
            }
        }
        unclaimed.values().stream().filter(name -> !sweep(name)).forEach(name -> unreadable.remove(name.key()));
        unreadable.forEach(store::setAside);
        states.sort(Comparator.comparing(JobState::startedAt));
        // All are in the table before any ends, since an end moves other jobs to the CPUs that look free.
        List<Runnable> steps = states.stream().map(this::restore).toList();
        steps.forEach(tools.loop::execute);
        if (!states.isEmpty()) {
            LOG.info("took over {}", Text.count(states.size(), "job"));
            tools.loop.execute(tools.binder::repair);
        }
    }

    /** Returns whether the cgroups, which no readable state names, were empty. */
    private boolean sweep(CgroupName name) {
        JobCgroup cgroup = backend.cgroupOf(name, CgroupPaths.NONE);
        if (cgroup.processes().isEmpty() && cgroup.remove()) {
            return true;
        }
        LOG.error(
                "job {} has processes but no readable state: it is left alone, with the kernel's limits only",
                name.id());
        return false;
    }

    /** Returns what is left to do for the job. */
    private Runnable restore(JobState state) {
        JobFacts facts = state.record().facts();
        boolean rebooted = !state.bootId().equals(tools.journal.bootId());
        JobCgroup cgroup = backend.cgroupOf(
                new CgroupName(facts.id(), facts.key()), rebooted ? CgroupPaths.NONE : state.foreign());
        JobState latest = withRecordIfWritten(state, cgroup);
        Job job = Job.restore(latest, cgroup, tools.workers);
        tools.binder.assign(job, latest.record().cpus());
        table.add(job);
        if (rebooted) {
            // Process ids of another boot mean nothing.
            job.commands.clear();
            job.awaitsEpilog = false;
        }
        abandonment.watchAdopted(job);
        if (job.stage == Job.Stage.ENDED) {
            job.settled.complete(null);
            return job.recorded ? () -> tools.terminator.tidy(job) : () -> tools.terminator.record(job, false);
        }
        job.gauge.setCpus(tools.binder.reach(job).size());
        if (rebooted) {
            job.decideAfterReboot();
            return () -> tools.terminator.conclude(job);
        }
        return adopt(job);
    }

    /** The earlier agent may have died between writing a job's record and noting that it had. */
    private JobState withRecordIfWritten(JobState state, JobCgroup cgroup) {
        if (state.recorded() || (state.record().verdict() == null && cgroup.exists())) {
            return state;
        }
        return history.byKey(state.record().facts().key())
                .map(state::recordedAs)
                .orElse(state);
    }

    private Runnable adopt(Job job) {
        Guard guard = tools.newGuard(job);
        try {
            guard.memory.listenTo(guard.memory.subscribe(job.cgroup), true);
        } catch (SystemError failed) {
            if (!failed.isGone()) {
                guard.warn("its memory limit is the kernel's alone: " + failed.getMessage());
            }
        }
        if (!job.isRunning()) {
            return () -> tools.terminator.resume(job);
        }
        return () -> {
            guard.memory.check();
            guard.noticeLoss();
            if (job.isRunning()) {
                guard.start();
            }
        };
    }
}
