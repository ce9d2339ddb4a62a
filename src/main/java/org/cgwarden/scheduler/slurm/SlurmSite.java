package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.scheduling.Origin;
import org.jspecify.annotations.Nullable;

/**
 * The facts from this node's Slurm settings that each job needs. Reading even a small slurm.conf takes a millisecond,
 * so {@link Latest} keeps the result while the files stay the same.
 *
 * @param hooks the entries for a job's context that tell how its tasks are found
 */
record SlurmSite(
        SlurmConf conf,
        Set<Controller> held,
        Map<String, String> hooks,
        boolean runsPrologInJob,
        Map<List<String>, SlurmPartition> partitions) {
    static final String USUAL_KILL_WAIT = "30";

    static SlurmSite of(SlurmConf conf) {
        Map<String, Boolean> facts = !conf.showsTasks()
                ? Map.of()
                : Map.of(
                        SlurmCgroups.FINDABLE, true,
                        Origin.NO_FIRST_HOOK, !conf.callsTaskProlog(),
                        Origin.NO_LAST_HOOK, !conf.callsTaskEpilog());
        return new SlurmSite(
                conf,
                conf.held(),
                Map.copyOf(Maps.transformValues(Maps.filterValues(facts, holds -> holds), String::valueOf)),
                conf.mentions("PrologFlags", "RunInJob"),
                new ConcurrentHashMap<>());
    }

    SlurmPartition partition(String name, String node) {
        return partitions.computeIfAbsent(List.of(name, node), any -> SlurmPartition.of(conf, name, node));
    }

    /** In seconds. */
    String killWait() {
        String stated = conf.value("KillWait", USUAL_KILL_WAIT);
        return stated.matches("[0-9]{1,5}") ? stated : USUAL_KILL_WAIT;
    }

    /**
     * The controllers that cgwarden leaves alone. They include CPUs and devices if cgwarden has no TaskProlog, because
     * only a TaskProlog can bind a task or deny it a device before it runs.
     */
    Set<Controller> notOurs() {
        return hooks.containsKey(Origin.NO_FIRST_HOOK)
                ? Sets.union(held, Set.of(Controller.CPUSET, Controller.DEVICES))
                : held;
    }

    static final class Latest {
        /** A site's own hook scripts can change too, so the settings are read again after this time. */
        private static final Span KEPT = Span.seconds(10);

        private @Nullable SlurmSite site;
        private @Nullable String name;
        private Span readAt = Span.ZERO;

        /** {@code named} is the value of SLURM_CONF. Empty if the files cannot be read. */
        synchronized Optional<SlurmSite> find(@Nullable String named) {
            if (site == null
                    || !Objects.equals(name, named)
                    || Span.sinceBoot().exceeds(readAt.plus(KEPT))
                    || site.conf.hasChanged()) {
                name = named;
                readAt = Span.sinceBoot();
                site = SlurmConf.find(named).map(SlurmSite::of).orElse(null);
            }
            return Optional.ofNullable(site);
        }
    }
}
