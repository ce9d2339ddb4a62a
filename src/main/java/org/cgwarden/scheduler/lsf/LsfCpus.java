package org.cgwarden.scheduler.lsf;

import com.google.common.base.Ascii;
import com.google.common.math.LongMath;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.allocation.Topology;
import org.cgwarden.scheduler.ProcessorUnit;
import org.jspecify.annotations.Nullable;

/**
 * The CPUs that LSF keeps for a job beyond its slots. The agent asks the master, because the owner can set the
 * variables that describe them, and can write the file that LSB_AFFINITY_HOSTFILE names.
 *
 * @param requirement the resource requirement with which the job was dispatched
 */
record LsfCpus(boolean exclusive, String requirement) {
    static final LsfCpus NONE = new LsfCpus(false, "");

    /** For each task: {@code affinity[core(2,same=socket)*3:cpubind=core]} is three times two cores. */
    private static final Pattern AFFINITY = Pattern.compile(
            "\\baffinity\\[ *(thread|core|socket|numa) *(?:\\( *([0-9]{1,6}))?[^]*]*+(?:\\* *([0-9]{1,6}))?");

    private static final Pattern SUBMISSION = Pattern.compile("(?m): Submitted from host .*, Exclusive Execution\\b");
    private static final Pattern EFFECTIVE = Pattern.compile("(?m)^ Effective: (.*)");

    /** The forks and older releases have no such fields. The long form serves there, although an owner can forge it. */
    static LsfCpus of(Map<String, String> fields, Supplier<String> longForm) {
        String exclusive = fields.getOrDefault("EXCLUSIVE", "").strip();
        if (exclusive.matches("[YN]")) {
            return new LsfCpus(exclusive.equals("Y"), fields.getOrDefault("EFFECTIVE_RESREQ", ""));
        }
        Matcher effective = EFFECTIVE.matcher(longForm.get());
        // The owner's own texts are in angle brackets.
        String lsfs = longForm.get().replaceAll("<[^<>\\n]*>", "");
        return new LsfCpus(SUBMISSION.matcher(lsfs).find(), effective.find() ? effective.group(1) : "");
    }

    boolean isBound() {
        return AFFINITY.matcher(requirement).find();
    }

    /** A compound requirement does not say which of its parts is this host's, so the largest counts. */
    int held(int tasks, Supplier<Topology> node) {
        return exclusive
                ? Integer.MAX_VALUE
                : AFFINITY.matcher(requirement)
                        .results()
                        .mapToInt(found -> ProcessorUnit.valueOf(Ascii.toUpperCase(found.group(1)))
                                .cpusIn(
                                        LongMath.saturatedMultiply(
                                                tasks, count(found.group(2)) * count(found.group(3))),
                                        node.get()))
                        .max()
                        .orElse(0);
    }

    private static long count(@Nullable String digits) {
        return digits == null ? 1 : Long.parseLong(digits);
    }
}
