package org.cgwarden.lifecycle;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.model.OomTestimony;
import org.cgwarden.model.Pid;
import org.cgwarden.model.ProcessUse;
import org.cgwarden.model.Sighting;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What has been seen of a job's processes, by which a kill is explained. None of it is saved.
 *
 * @param seen the latest two censuses, with each process once
 * @param quietAt the last look before its memory ran out, which was seen at {@code struckAt}; null if it has not
 * @param killsBefore how many OOM kills had been counted at {@code quietAt}
 * @param calledFor the CPU time just short of which a census was asked for, at {@code calledAt}
 */
public record Witness(
        List<Sighting> seen,
        OomTestimony said,
        Span quietAt,
        long killsBefore,
        @Nullable Span struckAt,
        Span calledFor,
        Span calledAt) {
    static final Witness NONE =
            new Witness(List.of(), OomTestimony.NONE, Span.ZERO, 0, null, Span.UNLIMITED, Span.UNLIMITED);

    /** Shortages within this time are one. */
    private static final Span EPISODE = Span.seconds(2);

    /** Whether the kernel may still be telling of the latest shortage. */
    public boolean isStruck(Span now) {
        return struckAt != null && struckAt.plus(EPISODE).exceeds(now);
    }

    Witness struck(OomLedger quiet, Span now) {
        return isStruck(now)
                ? this
                : new Witness(seen, OomTestimony.NONE, quiet.lookedAt(), quiet.knownKills(), now, calledFor, calledAt);
    }

    /**
     * The first word stands: later victims are those of later shortages. Until the job's count of {@code kills} has
     * risen, a victim for which the log names no cgroup is another job's.
     */
    Witness told(OomTestimony heard, long kills) {
        OomTestimony testimony = kills > killsBefore ? heard : new OomTestimony(heard.own(), List.of());
        boolean better = said.own().isEmpty() && !testimony.equals(OomTestimony.NONE);
        return better ? new Witness(seen, testimony, quietAt, killsBefore, struckAt, calledFor, calledAt) : this;
    }

    Witness called(Span threshold, Span now) {
        return new Witness(seen, said, quietAt, killsBefore, struckAt, threshold, now);
    }

    /** A process that is dying may be missing from the latest, or have lost its name or memory. */
    Witness counted(List<Sighting> latest, boolean dying) {
        Map<Optional<Pid>, Sighting> all = new LinkedHashMap<>();
        Stream.concat(latest.stream(), seen.stream())
                .forEach(one -> all.merge(
                        Optional.ofNullable(one.process().pid()),
                        one,
                        (now, before) -> dying ? fuller(now, before) : now));
        return new Witness(
                all.values().stream().limit(4 * ProcessUse.MOST).toList(),
                said,
                quietAt,
                killsBefore,
                struckAt,
                calledFor,
                calledAt);
    }

    private static Sighting fuller(Sighting now, Sighting before) {
        ProcessUse process = now.process();
        boolean nameless = now.task().equals(before.task()) && process.name().equals(now.task());
        return nameless
                ? new Sighting(
                        new ProcessUse(process.pid(), before.process().name(), process.memory(), process.cpu()),
                        now.task(),
                        now.at())
                : now;
    }
}
