package org.cgwarden.scheduler;

import org.cgwarden.model.scheduling.Scheduler;

/** Gives the adapter for each scheduler. */
public interface Schedulers {
    SchedulerAdapter of(Scheduler scheduler);
}
