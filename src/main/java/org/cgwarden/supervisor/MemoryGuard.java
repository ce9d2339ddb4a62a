package org.cgwarden.supervisor;

import java.util.Optional;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.cgwarden.usage.OomEvidence;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Acts on the kernel's word that memory ran out. No reading of usage ever kills. */
final class MemoryGuard {
    private static final Logger LOG = LoggerFactory.getLogger(MemoryGuard.class);
    private static final Span FIRST_LOOK = Span.millis(2);
    private static final Span AUDIT_INTERVAL = Span.millis(500);

    /** A notification may have been sent, and its kill not yet made, as an agent takes over. */
    private static final Span HANDOVER = Span.seconds(1);

    /** A victim is gone within the first time as a rule, and within the second even if it is very large. */
    private static final Span VICTIM_SURELY = Span.seconds(2);

    private static final Span VICTIM_PERHAPS = Span.seconds(30);

    private final Job job;
    private final Guard guard;
    private final Guards tools;
    private final EventLoop.Timer lookAgain;
    private final EventLoop.Timer audit;
    private @Nullable OomWatch watch;
    private Span deafUntil = Span.ZERO;
    private Span nextLook = FIRST_LOOK;
    private @Nullable Span ownLimitHitAt;
    private @Nullable Verdict lastKill;
    private Span lastKillAt = Span.ZERO;

    MemoryGuard(Job job, Guard guard, Guards tools) {
        this.job = job;
        this.guard = guard;
        this.tools = tools;
        lookAgain = tools.loop.timer(this::look);
        audit = tools.loop.timer(this::audit);
    }

    /** May block. The result is for {@link #listenTo}. */
    OomWatch subscribe(JobCgroup cgroup) {
        return cgroup.watchOom(tools.loop, this::notified);
    }

    void listenTo(OomWatch next, boolean mayHaveMissed) {
        stop();
        watch = next;
        deafUntil = mayHaveMissed ? Monotonic.now().plus(HANDOVER) : Span.ZERO;
        limitChanged();
    }

    Optional<OomWatch> watch() {
        return Optional.ofNullable(watch);
    }

    private void notified() {
        if (watch == null) {
            return;
        }
        nextLook = FIRST_LOOK;
        look();
        guard.noticeLoss();
    }

    /** The kernel tells of a pool's shortage before it picks a victim, and does not tell of the kill. */
    private void look() {
        boolean shortage = check();
        if (shortage && job.isRunning() && OomEvidence.POOL_MEMORY.exceeds(nextLook)) {
            lookAgain.setIn(nextLook);
            nextLook = nextLook.times(3);
        }
    }

    /** Takes in pending events. Returns whether a kill may be yet to come. */
    boolean check() {
        if (watch == null) {
            return false;
        }
        OomEvidence evidence = watch.read();
        job.gauge.setOomKills(evidence.kills());
        if (!job.isRunning()) {
            return false;
        }
        Optional<Verdict> verdict =
                evidence.verdict(job.knownOomKills, Monotonic.now().exceeds(deafUntil));
        if (verdict.isPresent()) {
            job.gauge.sampleMemory(true);
            guard.noticeChangedLimits();
        }
        if (job.onOom == OnOom.PROCESS || job.isAudited()) {
            noteVictims(evidence, verdict);
        } else if (verdict.isPresent()) {
            tools.terminator.end(job, verdict.get());
        } else if (evidence.kills() != null) {
            job.knownOomKills = evidence.kills();
        }
        return evidence.poolShort() || evidence.ownLimitHit() || hitOwnLimitLately();
    }

    private void noteVictims(OomEvidence evidence, Optional<Verdict> verdict) {
        if (evidence.ownLimitHit()) {
            ownLimitHitAt = Monotonic.now();
        }
        if (evidence.kills() == null || evidence.kills() <= job.knownOomKills) {
            return;
        }
        job.knownOomKills = evidence.kills();
        if (verdict.isPresent()) {
            lastKill = hitOwnLimitLately() ? Verdict.of(Reason.MEMORY_LIMIT) : verdict.get();
            lastKillAt = Monotonic.now();
            LOG.info(
                    "{}: the kernel killed a process ({}); the job goes on",
                    job,
                    lastKill.reason().word());
            if (job.isAudited() && lastKill.reason() == Reason.MEMORY_LIMIT) {
                job.exceeded.add(Reason.MEMORY_LIMIT);
            }
        }
        tools.journal.saveSoon(job);
    }

    private boolean hitOwnLimitLately() {
        return ownLimitHitAt != null && OomEvidence.POOL_MEMORY.exceeds(Monotonic.since(ownLimitHitAt));
    }

    /** Why a command died of SIGKILL at that time, if the OOM killer had just struck in a job that went on. */
    Optional<Verdict> victimAt(Span death) {
        Span gap = death.minus(lastKillAt);
        return Optional.ofNullable(lastKill)
                .filter(kill -> VICTIM_PERHAPS.exceeds(gap))
                .map(kill -> VICTIM_SURELY.exceeds(gap) ? kill : Verdict.probably(kill.reason()));
    }

    void limitChanged() {
        if (job.isAudited() && job.limits.memory().isSet()) {
            audit.setIn(AUDIT_INTERVAL);
        }
    }

    /** File cache would have been dropped to make room, so only resident memory counts against the limit. */
    private void audit() {
        Size allowed = job.limits.memory().value().plus(job.limits.swap().value());
        if (job.gauge
                .sampleMemory(false)
                .filter(sample -> sample.resident().exceeds(allowed))
                .isPresent()) {
            guard.breach(Verdict.of(Reason.MEMORY_LIMIT));
        } else {
            limitChanged();
        }
    }

    void stop() {
        lookAgain.cancel();
        audit.cancel();
        if (watch != null) {
            watch.close();
            watch = null;
        }
    }
}
