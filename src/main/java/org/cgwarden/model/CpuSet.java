package org.cgwarden.model;

import com.google.common.base.Splitter;
import java.util.BitSet;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An immutable set of CPU numbers (or of NUMA nodes), written as the kernel does: {@code 0-3,8}. */
public final class CpuSet {
    /** More CPUs than any Linux kernel is built for. */
    public static final int CAPACITY = 16_384;

    public static final CpuSet EMPTY = new CpuSet(new BitSet());

    private static final Pattern RANGE = Pattern.compile("([0-9]{1,5})(?:\\s*-\\s*([0-9]{1,5}))?");

    private final BitSet bits;

    private CpuSet(BitSet bits) {
        this.bits = bits;
    }

    public static CpuSet of(int... cpus) {
        return of(IntStream.of(cpus));
    }

    public static CpuSet of(IntStream cpus) {
        BitSet bits = new BitSet();
        cpus.forEach(bits::set);
        return new CpuSet(bits);
    }

    public static CpuSet parse(String text) {
        if (text.isBlank()) {
            return EMPTY;
        }
        BitSet bits = new BitSet();
        for (String part : Splitter.on(',').trimResults().split(text)) {
            Matcher range = RANGE.matcher(part);
            int first = range.matches() ? Integer.parseInt(range.group(1)) : CAPACITY;
            int last = first == CAPACITY || range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (last < first || last >= CAPACITY) {
                throw Refusal.ofRequest(Text.quote(text) + " is not a list of CPUs: write it like 0-3,8");
            }
            bits.set(first, last + 1);
        }
        return new CpuSet(bits);
    }

    public int size() {
        return bits.cardinality();
    }

    public boolean isEmpty() {
        return bits.isEmpty();
    }

    public boolean contains(int cpu) {
        return bits.get(cpu);
    }

    public boolean containsAll(CpuSet other) {
        return other.minus(this).isEmpty();
    }

    public boolean overlaps(CpuSet other) {
        return bits.intersects(other.bits);
    }

    public CpuSet union(CpuSet other) {
        return combined(other, BitSet::or);
    }

    public CpuSet intersect(CpuSet other) {
        return combined(other, BitSet::and);
    }

    public CpuSet minus(CpuSet other) {
        return combined(other, BitSet::andNot);
    }

    /** The lowest CPU that is at least {@code from}, or -1. Unlike a stream, a loop over this allocates nothing. */
    public int next(int from) {
        return bits.nextSetBit(from);
    }

    /** In rising order. */
    public IntStream stream() {
        return bits.stream();
    }

    private CpuSet combined(CpuSet other, BiConsumer<BitSet, BitSet> operation) {
        BitSet result = (BitSet) bits.clone();
        operation.accept(result, other.bits);
        return new CpuSet(result);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CpuSet set && bits.equals(set.bits);
    }

    @Override
    public int hashCode() {
        return bits.hashCode();
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        int first = bits.nextSetBit(0);
        while (first >= 0) {
            int end = bits.nextClearBit(first);
            text.append(text.isEmpty() ? "" : ",").append(first).append(end - first > 1 ? "-" + (end - 1) : "");
            first = bits.nextSetBit(end);
        }
        return text.toString();
    }
}
