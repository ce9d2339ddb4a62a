package org.cgwarden.model.job;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Comparators;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;

/**
 * A signal that warns a job of a time limit.
 *
 * @param lead how long before the limit the signal is sent
 * @param at the wall time by which the signal is sent whatever the limit is; usually unlimited
 */
public record EarlySignal(Signal signal, Span lead, Span at, Recipients recipients) {
    private static final Set<Signal> NO_WARNINGS = Set.of(Signal.PROBE, Signal.KILL, Signal.STOP, Signal.CONT);
    private static final Pattern SLURMS = Pattern.compile("(?i)(?:([BR]{1,2}):)?(\\w{1,12})(?:@([0-9]{1,5}))?");

    /** Parses the warning that an owner asks cgwarden for, such as {@code USR1@5m}. */
    public static EarlySignal parse(String text) {
        List<String> parts = Splitter.on('@').trimResults().splitToList(text);
        Optional<Signal> signal = parts.size() == 2 ? signal(parts.get(0)) : Optional.empty();
        Span lead = signal.isEmpty() ? Span.UNLIMITED : Span.parse(parts.get(1));
        if (lead.isUnlimited() || lead.equals(Span.ZERO)) {
            throw Refusal.ofRequest(
                    Text.quote(text)
                            + " is not a warning: write a signal and a time, like USR1@5m. The signals are HUP, INT, QUIT, USR1, USR2, ALRM, TERM, URG, XCPU and WINCH");
        }
        return new EarlySignal(signal.orElseThrow(), lead, Span.UNLIMITED, Recipients.CATCHERS);
    }

    /**
     * Parses the value of sbatch's {@code --signal}, such as {@code B:USR1@300}. Empty if cgwarden cannot send that
     * signal.
     */
    public static Optional<EarlySignal> ofSlurm(String text) {
        Matcher parts = SLURMS.matcher(text);
        if (!parts.matches()) {
            return Optional.empty();
        }
        Span lead = Span.seconds(Long.parseLong(Objects.requireNonNullElse(parts.group(3), "60")));
        boolean toScript =
                Ascii.toUpperCase(Strings.nullToEmpty(parts.group(1))).contains("B");
        return signal(parts.group(2))
                .map(signal ->
                        new EarlySignal(signal, lead, Span.UNLIMITED, toScript ? Recipients.SCRIPT : Recipients.STEPS));
    }

    private static Optional<Signal> signal(String word) {
        String name = Ascii.toUpperCase(word).replaceFirst("^SIG", "");
        return Stream.of(Signal.values())
                .filter(signal -> !NO_WARNINGS.contains(signal)
                        && (signal.name().equals(name) || name.equals(Integer.toString(signal.number()))))
                .findFirst();
    }

    /** Whether the job's owner asked cgwarden for the signal. Otherwise cgwarden sends it in the scheduler's place. */
    public boolean isOwners() {
        return recipients == Recipients.CATCHERS;
    }

    /**
     * How much of its time the job has used when the signal is due. If the limit is shorter than the lead, the signal
     * is due half-way to the limit.
     */
    public Span dueAt(Span limit) {
        return Comparators.min(
                at, limit.isUnlimited() ? limit : limit.exceeds(lead) ? limit.minus(lead) : limit.dividedBy(2));
    }
}
