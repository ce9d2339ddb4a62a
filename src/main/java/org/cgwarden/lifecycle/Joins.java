package org.cgwarden.lifecycle;

import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.lifecycle.Job.State;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.usage.FirstProcess;

/** What a process changes by joining a job: where the job lives, its CPUs, and its owner's choices. */
final class Joins {
    private Joins() {}

    /** No process joins a job that has reached a limit, so the job is judged first. */
    static void admit(Draft job, Event.Join join) {
        job.joining = true;
        Verdicts.judge(job);
        if (!job.isRunning()) {
            return;
        }
        CommandRules.admit(job, join.command());
        if (!join.schedulers().directories().isEmpty()) {
            enterSchedulers(job, join.schedulers());
        } else if (job.home.schedulerHolds(Controller.PIDS)) {
            throw Refusal.ofRequest(
                    job.before + " lives in its scheduler's cgroups: start the process through the scheduler");
        }
        if (job.cpus != null && join.affinity() != null && !job.home.schedulerHolds(Controller.CPUSET)) {
            follow(job, job.cpus, join.affinity());
        }
        takeOptions(job, join.options());
        if (join.process() != null) {
            job.observer.joining(join.process(), join.command() == null);
        }
        job.writes++;
    }

    static void enterSchedulers(Draft job, CgroupPaths theirs) {
        if (!theirs.equals(job.home.schedulers())) {

            // These cgroups may have been counting since the job started, on any CPU.
            job.meter = new CpuMeter(
                    job.meter.used(),
                    job.before.startedAt(),
                    job.seen.node().online().size());
            job.oom = theirs.has(Controller.MEMORY) ? job.oom.inOtherCgroups() : job.oom;
        }
        job.home = job.home.joinedIn(theirs, job.now);
        if (theirs.has(Controller.DEVICES)) {
            job.observer.leaveGpusToScheduler();
        }
    }

    /** Gives the job the CPUs to which its scheduler has bound the process, but never more CPUs than slots. */
    private static void follow(Draft job, CpuSet held, CpuSet affinity) {
        CpuSet wanted = job.is(Mark.CPUS_CHOSEN) ? held.union(affinity) : affinity;
        if (wanted.size() <= Math.max(held.size(), job.facts.slots())
                && job.seen.node().usable().containsAll(wanted)) {
            job.marks.add(Mark.CPUS_CHOSEN);
            if (!wanted.equals(held)) {
                LimitChanges.bind(job, wanted);
            }
        }
    }

    static void takeOptions(Draft job, JoinOptions options) {
        if (options.onOom() != null) {
            job.treatment = job.treatment.wishing(options.onOom());
        }
        job.treatment = job.treatment.with(options.wishes().signal());
        remarkOn(job, options);
    }

    static void takeFirstProcess(Draft job, FirstProcess first) {
        boolean slurms = job.facts.context(Origin.KILL_WAIT).isPresent();
        job.treatment = job.treatment.foundToBe(first.kind()).with(slurms ? first.signal() : null);
    }

    static void remarkOn(Draft job, JoinOptions options) {
        job.facts = job.facts.withMemoryAsked(options.memory(), job.memoryLimit());
        // A task's last hook may bring this wish too, because a task can run out of memory before its variables are
        // read.
        if (options.wishes().reruns() > job.treatment.reruns().asked()) {
            job.treatment = job.treatment.askingForReruns(options.wishes().reruns());
        }
        options.warnings().forEach(job::warn);
        int held = Math.max(job.facts.slots(), job.cpus == null ? 0 : job.cpus.size());
        if (options.threads() != null && options.threads() > held && !job.has(Warning.Kind.TOO_MANY_THREADS)) {
            job.warn(Warning.tooManyThreads(options.threads(), held));
        }
    }

    static void finish(Draft job, Event.Joined joined) {
        job.writes--;
        job.marks.remove(Mark.NOT_SEEN_IN_USE);
        Idleness.noteArrival(job);
        job.waits = job.waits.active(job.now);
        job.observer.joined(joined.failed(), job.writes == 0);
        if (job.state == State.DRAINING) {
            job.want(Task.EMPTY);
        } else if (job.isRunning() && !joined.failed()) {
            job.marks.remove(Mark.MAY_HAVE_ENDED);
            LimitChanges.takeSchedulers(job);
        }
    }
}
