package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** The clock, the dice and the faults of one history. The agent has a queue of its own, so that it can stall or die. */
final class World {
    /** Faults are made for this long, and then the node is left in peace. */
    static final Span STORM = Span.seconds(40);

    static final Span BOOT = Span.seconds(100);

    /** Unwinds an agent that has just been killed in the middle of a call. */
    static final class Crash extends Error {
        Crash() {
            super(null, null, false, false);
        }
    }

    private record Item(long at, long serial, Runnable task) implements Comparable<Item> {
        @Override
        public int compareTo(Item other) {
            return at != other.at ? Long.compare(at, other.at) : Long.compare(serial, other.serial);
        }
    }

    final SplittableRandom dice;
    final boolean v2;
    private final @Nullable Consumer<String> trace;
    private final PriorityQueue<Item> outside = new PriorityQueue<>();
    private final PriorityQueue<Item> inside = new PriorityQueue<>();
    private final double crashes;
    private final double stalls;
    private final double failures;
    private final double hangs;
    final double bugs;

    /** Whether the agent or one of its workers has ever been kept from running. */
    boolean hasStalled;

    /** Whether the last listing of the jobs failed, which alone may keep an agent from starting. */
    boolean listingFailed;

    private long serial;
    private long now = BOOT.nanos();
    private long failingUntil;

    /** Until when the latest fault has had an effect. Zero while there was none. */
    Span troubledUntil = Span.ZERO;

    /** Since when no agent has turned; unlimited while one does. */
    Span silentSince = BOOT;

    Runnable crash = () -> {};

    @Nullable
    String violation;

    World(long seed, @Nullable Consumer<String> trace) {
        dice = new SplittableRandom(seed);
        this.trace = trace;
        v2 = dice.nextBoolean();
        crashes = rate(0.004);
        stalls = rate(0.006);
        failures = rate(0.02);
        hangs = rate(0.04);
        bugs = rate(0.02);
    }

    /** Each kind of fault is missing from half of the histories, so that it hides no other. */
    double rate(double highest) {
        return dice.nextBoolean() ? 0 : dice.nextDouble(highest);
    }

    Span now() {
        return new Span(now);
    }

    boolean chance(double probability) {
        return dice.nextDouble() < probability;
    }

    boolean faulty(double probability) {
        return now < BOOT.plus(STORM).nanos() && chance(probability);
    }

    Span millis(int least, int most) {
        return new Span(dice.nextLong(least * 1_000_000L, most * 1_000_000L));
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(dice.nextInt(choices.size()));
    }

    void after(Span delay, Runnable task) {
        outside.add(new Item(now + delay.nanos(), serial++, task));
    }

    void inAgent(Span delay, Runnable task) {
        inside.add(new Item(now + delay.nanos(), serial++, task));
    }

    void forgetAgent() {
        inside.clear();
        silentSince = Comparators.min(silentSince, now());
    }

    void trouble(Span lasting) {
        troubledUntil = Comparators.max(troubledUntil, now().plus(lasting));
    }

    boolean isTroubled() {
        return troubledUntil.nanos() > 0;
    }

    /** Whether no fault is recent enough to have a retry pending. */
    boolean isCalm() {
        return now().exceeds(troubledUntil.plus(Span.seconds(3)));
    }

    void list() {
        listingFailed = true;
        call();
        listingFailed = false;
    }

    /** How long a piece of work waits for its worker. */
    Span workerDelay() {
        if (!faulty(hangs)) {
            return millis(0, 2);
        }
        Span hang = millis(5, chance(0.5) ? 200 : 8000);
        trouble(hang);
        hasStalled = true;
        return hang;
    }

    /** Any call of the agent's to the kernel or the disk: the agent may die or stall before it, and it may fail. */
    void call() {
        mayDieOrStall();
        if (faulty(failures)) {
            failingUntil = now + (chance(0.8) ? 0 : millis(1, 4000).nanos());
        } else if (now >= failingUntil) {
            return;
        }
        trouble(Span.ZERO);
        throw new SystemError("too many open files", 24);
    }

    void mayDieOrStall() {
        if (!silentSince.isUnlimited()) {
            throw new Crash();
        }
        if (faulty(stalls)) {
            Span stall = millis(1, chance(0.7) ? 3000 : 25_000);
            note("the agent stalls for %s", stall);
            trouble(stall);
            hasStalled = true;
            long until = now + stall.nanos();
            Runnable crashing = crash;
            silentSince = now();
            while (!outside.isEmpty() && outside.peek().at <= until && crash.equals(crashing)) {
                run(outside.remove());
            }
            if (!crash.equals(crashing)) {
                throw new Crash();
            }
            now = until;
            silentSince = Span.UNLIMITED;
        }
        if (faulty(crashes)) {
            crash.run();
            throw new Crash();
        }
    }

    /** Runs until nothing is left to happen, a check has failed, or that time has come. */
    void runUntil(Span end) {
        while (violation == null && now < end.nanos() && !(outside.isEmpty() && inside.isEmpty())) {
            boolean agentFirst =
                    outside.isEmpty() || (!inside.isEmpty() && inside.peek().compareTo(outside.peek()) < 0);
            try {
                run((agentFirst ? inside : outside).remove());
            } catch (Crash died) {
                note("the agent was in a call");
            }
        }
    }

    private void run(Item item) {
        now = Math.max(now, item.at);
        item.task.run();
    }

    void note(String format, Object... values) {
        if (trace != null) {
            trace.accept("%9.4f  ".formatted(now / 1e9) + format.formatted(values));
        }
    }

    void check(boolean holds, String check, Supplier<String> detail) {
        if (!holds && violation == null) {
            violation = check + ": " + detail.get();
            note("FAILED %s", violation);
        }
    }
}
