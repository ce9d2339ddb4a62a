package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import org.cgwarden.linux.EventLoop;

/** What every job's guard shares. */
@Singleton
final class Guards {
    final EventLoop loop;
    final Terminator terminator;
    final Journal journal;
    final Binder binder;
    final Workers workers;
    boolean perfRefusalLogged;

    @Inject
    Guards(EventLoop loop, Terminator terminator, Journal journal, Binder binder, Workers workers) {
        this.loop = loop;
        this.terminator = terminator;
        this.journal = journal;
        this.binder = binder;
        this.workers = workers;
    }

    Guard newGuard(Job job) {
        job.guard = new Guard(job, this);
        return job.guard;
    }
}
