package org.cgwarden.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Reason;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code -Dcgwarden.history=SEED} replays one history, and prints all that happens in it. */
class SimulationTest {
    private static final long HISTORIES = Long.getLong("cgwarden.histories", 10_000);
    private static final int MOST_FAILURES = Integer.getInteger("cgwarden.failures", 50);
    private static final @Nullable Long REPLAY = Long.getLong("cgwarden.history");

    @Test
    void noHistoryHarmsAGoodJobOrSparesABadOne() {
        if (REPLAY != null) {
            assertThat(new Simulation(REPLAY, System.out::println).run()).isEmpty();
            return;
        }
        Map<Reason, LongAdder> reasons = new ConcurrentHashMap<>();
        List<String> failures = new CopyOnWriteArrayList<>();
        LongStream.range(0, HISTORIES)
                .parallel()
                .filter(seed -> failures.size() < MOST_FAILURES)
                .forEach(seed -> {
                    Simulation history = new Simulation(seed, null);
                    history.run()
                            .ifPresent(what -> failures.add(
                                    what + "; replay it with -Dtest=SimulationTest -Dcgwarden.history=" + seed));
                    history.disk.history.forEach(
                            record -> reasons.computeIfAbsent(record.verdict().reason(), any -> new LongAdder())
                                    .increment());
                });

        assertThat(failures).isEmpty();
        assertThat(reasons).as("every way to end has been met").hasSize(13);
        System.out.println("simulation: " + HISTORIES + " histories, ending jobs as " + new TreeMap<>(reasons));
    }

    /**
     * Neither place takes the state while jobs are killed, and then the agent dies. The next agent must not take the old
     * figures for whole.
     */
    @Test
    void figuresThatCouldNotBeSavedAreNotGivenAsWhole() {
        for (long seed = 0; seed < 20; seed++) {
            Simulation node = new Simulation(seed, null);
            World world = node.world;
            Span calm = World.STORM.times(8);
            world.after(calm, () -> {
                node.disk.spareFailsToo = true;
                IntStream.range(0, 60).forEach(job -> node.submit(new JobId("late" + job), false));
            });
            world.after(calm.plus(Span.millis(100)), () -> node.disk.makeReadOnly(Span.seconds(7)));
            world.after(calm.plus(Span.seconds(6)), () -> world.crash.run());

            assertThat(node.run()).as("seed %d", seed).isEmpty();
        }
    }

    @Test
    @Tag("replay")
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
