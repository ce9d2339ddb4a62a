package org.cgwarden.scheduler.lsf;

import com.google.common.collect.ListMultimap;
import com.google.common.math.LongMath;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.config.Settings.Schedulers.Lsf.MemoryLimitPer;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.policy.MinimumLimits;
import org.jspecify.annotations.Nullable;

/**
 * A job's limits on this host, from what bjobs prints. A limit that LSF does not state is left to cgwarden's rules. A
 * limit whose meaning is in doubt becomes unlimited, because a rule's default may be less than LSF has granted.
 */
final class LsfLimits {
    private static final String NUMBER = "([0-9]{1,15}(?:\\.[0-9]{1,6})?)";
    private static final Pattern SIZE = Pattern.compile(NUMBER + " ?([KMGTP])(?:B|bytes)?");
    private static final Pattern MINUTES = Pattern.compile(NUMBER + "(?: min)?(?:(?: of |/)(\\S+))?");
    private static final BigDecimal LAST_DIGIT = new BigDecimal("0.1");

    /** For each limit in the tables of {@code bjobs -UF}, the field of {@code bjobs -o} that holds the same limit. */
    private static final Map<String, String> FIELDS = Map.of(
            "MEMLIMIT", "MEMLIMIT",
            "SWAPLIMIT", "SWAPLIMIT",
            "RUNLIMIT", "RUNTIMELIMIT",
            "PROCESSLIMIT", "PROCESSLIMIT");

    /** {@code doubts} tell the owner why a limit is not enforced. */
    record Reading(LimitValues values, List<String> doubts) {}

    private final Map<String, String> fields;
    private final ListMultimap<String, String> tables;
    private final Settings.Schedulers.Lsf site;
    private final List<String> doubts = new ArrayList<>();

    LsfLimits(Map<String, String> fields, String longForm, Settings.Schedulers.Lsf site) {
        this.fields = fields;
        this.site = site;
        tables = LimitTables.in(longForm);
    }

    static Reading unknown(int slots, String why) {
        LimitValues.Memory any = new LimitValues.Memory(Size.UNLIMITED, false);
        return new Reading(
                new LimitValues(slots, any, Size.UNLIMITED, Span.UNLIMITED, null, Span.UNLIMITED, null),
                List.of("its limits are left to LSF, since they could not be read: " + why));
    }

    Reading on(String host, int slots, boolean isFirstHost) {
        Size memory = lowest("MEMLIMIT", text -> MinimumLimits.memory(size(text, slots)), Size.UNLIMITED);
        Size withSwap = lowest("SWAPLIMIT", text -> size(text, slots), Size.UNLIMITED);
        boolean perSlot = site.memoryLimitPer() == MemoryLimitPer.SLOT;
        LimitValues values = new LimitValues(
                slots,
                memory == null ? null : new LimitValues.Memory(memory, perSlot && !memory.isUnlimited()),
                withSwap == null ? null : swap(withSwap, memory).times(perSlot ? slots : 1),
                lowest("CPULIMIT", text -> cpuTime(text, host, isFirstHost), Span.UNLIMITED),
                null,
                lowest("RUNLIMIT", LsfLimits::runTime, Span.UNLIMITED),
                pids());
        return new Reading(values, List.copyOf(doubts));
    }

    /**
     * LSF's limit covers memory and swap together. If the memory limit cannot be taken off, the whole bounds the swap.
     */
    private static Size swap(Size withSwap, @Nullable Size memory) {
        return memory == null || withSwap.isUnlimited() || memory.exceeds(withSwap)
                ? withSwap
                : new Size(withSwap.bytes() - memory.bytes());
    }

    /**
     * The limit on processes and threads together. PROCESSLIMIT counts no threads. In doubt a rule's default stays, as
     * a guard against fork bombs.
     */
    private @Nullable Count pids() {
        return Stream.of(
                        lowest("THREADLIMIT", Count::parse, Count.UNLIMITED),
                        lowest("PROCESSLIMIT", this::threadsOf, Count.UNLIMITED))
                .filter(count -> count != null && !count.isUnlimited())
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    private Count threadsOf(String processes) {
        Count each = site.threadsPerProcess();
        if (each == null) {
            throw Refusal.ofRequest("the kernel counts threads too, and schedulers.lsf.threads-per-process is not set");
        }
        return Count.parse(
                Long.toString(LongMath.saturatedMultiply(Count.parse(processes).value(), each.value())));
    }

    /**
     * Reads a limit from its field, which an owner cannot forge, or else takes the lowest value in the tables. An owner
     * can forge a table through the job's command, and so add a limit or lower one, but never raise a limit of LSF's.
     */
    private <T extends Amount<T>> @Nullable T lowest(String name, Function<String, T> parser, T unlimited) {
        String field = FIELDS.containsKey(name) ? fields.get(FIELDS.get(name)) : null;
        List<String> texts =
                field == null ? tables.get(name) : field.strip().matches("-?") ? List.of() : List.of(field.strip());
        List<T> values = new ArrayList<>();
        String doubt = null;
        for (String text : texts) {
            try {
                values.add(parser.apply(text));
            } catch (Refusal unclear) {
                doubt = "its " + name + " of " + Text.quote(text) + " is left to LSF: " + unclear.getMessage();
            }
        }
        if (values.isEmpty() && doubt != null) {
            doubts.add(doubt);
            return unlimited;
        }
        return values.stream().min(Comparator.naturalOrder()).orElse(null);
    }

    private Size size(String text, int slots) {
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            throw Refusal.ofRequest("it has no known unit");
        }
        if (slots > 1 && site.memoryLimitPer() == null) {
            throw Refusal.ofRequest(
                    "it may be for each slot or for the job, and schedulers.lsf.memory-limit-per is not set");
        }
        // LSF counts in KiB, and cuts a larger unit off after one decimal.
        BigDecimal most = new BigDecimal(size.group(1)).add(size.group(2).equals("K") ? BigDecimal.ZERO : LAST_DIGIT);
        return Size.parse(most.toPlainString() + size.group(2));
    }

    /** LSF scales a running job's CPU limit to the speed of the host that the text names, or else of the first host. */
    private static Span cpuTime(String text, String host, boolean isFirstHost) {
        Matcher time = MINUTES.matcher(text);
        if (!time.matches() || !text.contains(" min")) {
            throw Refusal.ofRequest("it has no known unit");
        }
        if (time.group(2) == null
                ? !isFirstHost
                : !LsfAdapter.shortName(time.group(2)).equals(host)) {
            throw Refusal.ofRequest("it is scaled to another host's speed");
        }
        BigDecimal minutes = new BigDecimal(time.group(1));
        // Owners give whole minutes. Anything else has been scaled, and rounded.
        return minutes(minutes.stripTrailingZeros().scale() > 0 ? minutes.add(LAST_DIGIT) : minutes);
    }

    /** cgwarden only shows the run limit, because LSF enforces it. */
    private static Span runTime(String text) {
        Matcher time = MINUTES.matcher(text);
        return time.matches() ? minutes(new BigDecimal(time.group(1))) : MinimumLimits.time(Span.parse(text));
    }

    private static Span minutes(BigDecimal count) {
        return MinimumLimits.time(Span.parse(count.toPlainString() + "m"));
    }
}
