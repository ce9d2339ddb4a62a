package org.cgwarden.observe;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Sighting;
import org.jspecify.annotations.Nullable;

/**
 * What has been seen of a job's processes, by which a kill is explained.
 *
 * @param seen the latest censuses, with each process once
 * @param shortage the latest time that the job's memory ran out, if it has
 * @param cpuLimit the CPU time just short of which a census was asked for, at {@code cpuCensusAt}
 */
public record Sightings(List<Sighting> seen, @Nullable Shortage shortage, Span cpuLimit, Span cpuCensusAt) {
    static final Sightings NONE = new Sightings(List.of(), null, Span.UNLIMITED, Span.UNLIMITED);

    /** Shortages within this time count as one. */
    private static final Span EPISODE = Span.seconds(2);

    /**
     * A time at which the job's memory ran out.
     *
     * @param quietAt this agent's last look before the shortage, or zero if it had not looked
     * @param killsBefore how many OOM kills the job had had at that look
     * @param said what the kernel's log has told of it
     */
    public record Shortage(Span quietAt, long killsBefore, Span seenAt, OomTestimony said) {}

    /** Whether the kernel may still be telling of the latest shortage. */
    public boolean isShort(Span now) {
        return shortage != null && shortage.seenAt.plus(EPISODE).exceeds(now);
    }

    Sightings ranShort(Span quietAt, long killsBefore, Span now) {
        return isShort(now)
                ? this
                : new Sightings(
                        seen, new Shortage(quietAt, killsBefore, now, OomTestimony.NONE), cpuLimit, cpuCensusAt);
    }

    /**
     * Takes in what the kernel's log says. The first victim that it names stands, since later victims belong to later
     * shortages. In a burst of kills the log names no cgroup. One of those victims is the job's only if the job's count
     * of kills has risen while this agent read the log.
     */
    Sightings told(OomTestimony heard, long kills) {
        if (shortage == null || !shortage.said.own().isEmpty()) {
            return this;
        }
        boolean amongThem = kills > shortage.killsBefore && !shortage.quietAt.equals(Span.ZERO);
        OomTestimony said = amongThem ? heard : new OomTestimony(heard.own(), List.of());
        return said.equals(OomTestimony.NONE)
                ? this
                : new Sightings(
                        seen,
                        new Shortage(shortage.quietAt, shortage.killsBefore, shortage.seenAt, said),
                        cpuLimit,
                        cpuCensusAt);
    }

    Sightings nearCpuLimit(Span limit, Span now) {
        return new Sightings(seen, shortage, limit, now);
    }

    /** A process that is dying may be missing from the latest census, or have lost its script's name. */
    Sightings counted(List<Sighting> latest, boolean dying) {
        Map<Optional<Pid>, Sighting> all = new LinkedHashMap<>();
        Stream.concat(latest.stream(), seen.stream())
                .forEach(one -> all.merge(
                        Optional.ofNullable(one.process().pid()),
                        one,
                        (now, before) -> dying ? withName(now, before) : now));
        return new Sightings(
                all.values().stream().limit(4 * ProcessUse.MOST).toList(), shortage, cpuLimit, cpuCensusAt);
    }

    private static Sighting withName(Sighting now, Sighting before) {
        boolean nameless =
                now.task().equals(before.task()) && now.process().name().equals(now.task());
        return nameless ? now.named(before.process().name()) : now;
    }
}
