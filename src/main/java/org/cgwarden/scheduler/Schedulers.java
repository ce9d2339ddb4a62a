package org.cgwarden.scheduler;

import org.cgwarden.model.scheduling.Scheduler;

/** The adapters, one a scheduler. */
public interface Schedulers {
    SchedulerAdapter of(Scheduler scheduler);
}
