package org.cgwarden.report.listing;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.hash.Hashing;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.cgwarden.model.host.Uid;
import org.jspecify.annotations.Nullable;

/**
 * Finds the records in a summary that belong to one job. The rule is that of {@code NodeJoiner}: the records have the
 * same id, owner and attempt, and ran on different nodes at about the same time.
 *
 * @param <G> a group of the summary
 */
public final class JobCounter<G> {
    /** How long after one node's end another node of the same job may start. */
    public static final long SLACK_MILLIS = Duration.ofMinutes(10).toMillis();

    static final int CAPACITY = 200_000;

    private static final int BYTES_PER_PART = 80;

    private final Comparator<Entry<G>> byName = Comparator.comparingLong(entry -> entry.part.name);
    private final List<Entry<G>> held = new ArrayList<>();
    private final List<Entry<G>> current = new ArrayList<>();

    /** Which of the held records have been joined. */
    private final BitSet joined = new BitSet();

    private final Interner<String> nodes = Interners.newStrongInterner();
    private final LongConsumer reserve;
    private final Consumer<List<Entry<G>>> onJob;
    private boolean sorted;
    private int mostHeld;

    /** One node's record. The times are in milliseconds. */
    public record Part(long name, String node, long started, long ended, boolean killed) {}

    record Entry<G>(G group, Part part) {}

    /** {@code onJob} is called for each job that has several records. */
    JobCounter(LongConsumer reserve, Consumer<List<Entry<G>>> onJob) {
        this.reserve = reserve;
        this.onJob = onJob;
    }

    public static long name(String id, Uid owner, @Nullable String attempt) {
        return Hashing.farmHashFingerprint64()
                .hashString(id + " " + owner + " " + attempt, StandardCharsets.UTF_8)
                .asLong();
    }

    /** Holds the record until {@link #finish}. Call this only before {@link #addSorted}. */
    void add(G group, Part part) {
        hold(held, group, new Part(part.name, nodes.intern(part.node), part.started, part.ended, part.killed));
    }

    /** For a store that gives the records of one name together, so that they need not all be held. */
    void addSorted(G group, Part part) {
        if (!current.isEmpty() && current.get(0).part.name != part.name) {
            joinCurrent();
        }
        hold(current, group, part);
    }

    private void hold(List<Entry<G>> entries, G group, Part part) {
        if (mostHeld <= CAPACITY) {
            entries.add(new Entry<>(group, part));
            if (held.size() + current.size() > mostHeld) {
                mostHeld++;
                reserve.accept(BYTES_PER_PART);
            }
        }
    }

    /** Joins what is left. Returns false if there were too many records to hold. */
    boolean finish() {
        joinCurrent();
        for (int next = joined.nextClearBit(0); next < held.size(); next = joined.nextClearBit(next)) {
            joined.set(next);
            current.add(held.get(next));
            joinCurrent();
        }
        return mostHeld <= CAPACITY;
    }

    private void joinCurrent() {
        if (!sorted) {
            held.sort(byName);
            sorted = true;
        }
        if (!current.isEmpty()) {
            takeHeld(current.get(0));
        }
        current.sort(Comparator.<Entry<G>>comparingLong(entry -> entry.part.started)
                .thenComparing(entry -> entry.part.node));
        for (int first = 0, next = 0; first < current.size(); first = next) {
            Set<String> seen = new HashSet<>();
            long ended = current.get(first).part.started;
            while (next < current.size()
                    && current.get(next).part.started <= ended + SLACK_MILLIS
                    && seen.add(current.get(next).part.node)) {
                ended = Math.max(ended, current.get(next++).part.ended);
            }
            if (next - first > 1) {
                onJob.accept(current.subList(first, next));
            }
        }
        current.clear();
    }

    private void takeHeld(Entry<G> like) {
        // This comparison never says "equal", so the search ends before the first record of that name.
        int next = -1 - Collections.binarySearch(held, like, byName.thenComparing((unusedOne, unusedOther) -> 1));
        for (; next < held.size() && held.get(next).part.name == like.part.name; next++) {
            if (!joined.get(next)) {
                joined.set(next);
                current.add(held.get(next));
            }
        }
    }
}
