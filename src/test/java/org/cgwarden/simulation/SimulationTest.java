package org.cgwarden.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.LongStream;
import org.cgwarden.model.Reason;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** {@code -Dcgwarden.history=SEED} replays one history, and prints all that happens in it. */
class SimulationTest {
    private static final long HISTORIES = Long.getLong("cgwarden.histories", 10_000);
    private static final @Nullable Long REPLAY = Long.getLong("cgwarden.history");

    @Test
    void noHistoryHarmsAGoodJobOrSparesABadOne() {
        if (REPLAY != null) {
            assertThat(new Simulation(REPLAY, System.out::println).run()).isEmpty();
            return;
        }
        Map<Reason, LongAdder> reasons = new ConcurrentHashMap<>();
        List<String> failures = LongStream.range(0, HISTORIES)
                .parallel()
                .mapToObj(seed -> {
                    Simulation history = new Simulation(seed, null);
                    Optional<String> failure = history.run();
                    history.disk.history.forEach(
                            record -> reasons.computeIfAbsent(record.verdict().reason(), any -> new LongAdder())
                                    .increment());
                    return failure.map(
                            what -> what + "; replay it with -Dtest=SimulationTest -Dcgwarden.history=" + seed);
                })
                .flatMap(Optional::stream)
                .toList();

        Multiset<String> kinds =
                TreeMultiset.create(Lists.transform(failures, failure -> failure.substring(0, failure.indexOf(':'))));
        assertThat(failures.subList(0, Math.min(50, failures.size())))
                .as("%d of %d histories failed: %s", failures.size(), HISTORIES, kinds)
                .isEmpty();
        assertThat(reasons).as("every way to end has been met").hasSize(12);
        System.out.println("simulation: " + HISTORIES + " histories, ending jobs as " + new TreeMap<>(reasons));
    }

    @Test
    void aSeedReplaysExactly() {
        for (long seed = 0; seed < 50; seed++) {
            assertThat(traceOf(seed)).hasSizeGreaterThan(10).isEqualTo(traceOf(seed));
        }
    }

    private static List<String> traceOf(long seed) {
        List<String> trace = new ArrayList<>();
        new Simulation(seed, trace::add).run();
        return trace;
    }
}
