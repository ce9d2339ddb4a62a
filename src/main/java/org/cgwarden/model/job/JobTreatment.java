package org.cgwarden.model.job;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a job is treated, beside its limits.
 *
 * @param onOomFixed whether a rule states {@code onOom}, so that the owner has no choice
 * @param kind null if somebody has set {@code onOom}, since the kind then decides nothing
 * @param signals at most two: the one that the owner asked cgwarden for, and one sent in the scheduler's place
 */
public record JobTreatment(
        OnOom onOom,
        boolean onOomFixed,
        Summary summary,
        @Nullable JobKind kind,
        List<EarlySignal> signals,
        Reruns reruns) {
    public JobTreatment(OnOom onOom, boolean onOomFixed, Summary summary) {
        this(onOom, onOomFixed, summary, null, List.of(), Reruns.NONE);
    }

    /** For a job whose rule is not known. The owner cannot change {@code onOom}, in case the rule had fixed it. */
    public static JobTreatment fixed(OnOom onOom) {
        return new JobTreatment(onOom, true, Summary.ALWAYS);
    }

    public JobTreatment wishing(OnOom wish) {
        return onOomFixed ? this : new JobTreatment(wish, false, summary, null, signals, reruns);
    }

    /** A job starts as a script. Once it is found to be of another kind, it keeps that kind. */
    public JobTreatment foundToBe(JobKind found) {
        return kind != JobKind.SCRIPT
                ? this
                : new JobTreatment(
                        found == JobKind.INTERACTIVE ? OnOom.PROCESS : onOom, false, summary, found, signals, reruns);
    }

    /** Adds the signal, unless the job already has one from the same source (the owner or the scheduler). */
    public JobTreatment with(@Nullable EarlySignal signal) {
        return signal == null || signal(signal.isOwners()).isPresent()
                ? this
                : new JobTreatment(
                        onOom,
                        onOomFixed,
                        summary,
                        kind,
                        Stream.concat(signals.stream(), Stream.of(signal)).toList(),
                        reruns);
    }

    public JobTreatment askingForReruns(int count) {
        return new JobTreatment(
                onOom, onOomFixed, summary, kind, signals, new Reruns(reruns.allowed(), count, reruns.mostMemory()));
    }

    public Optional<EarlySignal> signal(boolean owners) {
        return signals.stream().filter(signal -> signal.isOwners() == owners).findFirst();
    }
}
