package org.cgwarden.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Conduct;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobRequest;
import org.cgwarden.model.Limit;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.LimitValues.Memory;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Mode;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.Size;
import org.cgwarden.model.Source;
import org.cgwarden.model.Span;
import org.cgwarden.model.Summary;
import org.cgwarden.model.Text;
import org.cgwarden.policy.Layers.Choice;
import org.jspecify.annotations.Nullable;

/** Works out the grant for one request. */
final class Granting {

    private static final Memory ANY_MEMORY = new Memory(Size.UNLIMITED, false);

    private final JobRequest request;
    private final Terms general;
    private final List<Rule> rules;
    private final Layers wishes;
    private final Layers maxima;
    private final List<String> notices = new ArrayList<>();

    Granting(JobRequest request, Terms general, List<Rule> rules) {
        this.request = request;
        this.general = general;
        this.rules = List.copyOf(rules);
        wishes = new Layers()
                .requested(request.asked(), Source.REQUEST)
                .requested(
                        request.scheduled(),
                        Source.of(
                                request.origin() == null
                                        ? Scheduler.UNKNOWN
                                        : request.origin().scheduler()))
                .defaults(general, rules);
        maxima = new Layers().maximum(general, rules);
    }

    Grant grant() {
        Choice<Mode> mode = setting(Terms::mode, Mode.ENFORCE);
        boolean enforced = mode.value() == Mode.ENFORCE;
        Choice<Integer> slots = slots(enforced);
        MinimumLimits.check(request.asked().or(request.scheduled()), slots.value());
        Limits limits = limits(slots.value());
        Choice<Integer> gpus = gpus();
        boolean fixed = rules.stream().anyMatch(rule -> rule.terms().onOom() != null);
        Choice<OnOom> onOom = onOom(fixed);
        Choice<Summary> summary = setting(Terms::summary, Summary.ALWAYS);
        return new Grant(
                slots.value(),
                slots.source().text(),
                gpus.value(),
                gpus.source().text(),
                limits,
                mode.value(),
                new Conduct(onOom.value(), fixed, summary.value()),
                enforced ? List.copyOf(notices) : List.of(),
                mode.source().text(),
                onOom.source().text(),
                summary.source().text(),
                rules);
    }

    private Choice<OnOom> onOom(boolean fixed) {
        Choice<OnOom> set = setting(Terms::onOom, OnOom.JOB);
        OnOom wish = request.onOom();
        if (wish != null && fixed && wish != set.value()) {
            notices.add("on-oom stays " + set.value().word() + ", from " + set.source());
        }
        return wish == null || fixed ? set : new Choice<>(wish, Source.REQUEST, true);
    }

    private Choice<Integer> slots(boolean enforced) {
        Choice<Integer> wish = wishes.choose(LimitKey.SLOTS, LimitValues::slots, 1);
        Choice<Integer> most = maxima.choose(LimitKey.SLOTS, LimitValues::slots, Integer.MAX_VALUE);
        CpuSet cpus = request.cpus();
        if (enforced && cpus != null && request.origin() == null && cpus.size() > most.value()) {
            throw Refusal.ofRequest("--cpus " + cpus + " names " + Text.count(cpus.size(), "CPU") + ", but "
                    + most.source() + " is " + Text.count(most.value(), "slot") + ": name fewer");
        }
        if (cpus != null && !wish.requested()) {
            wish = new Choice<>(cpus.size(), Source.REQUEST, true);
        }
        if (wish.value() <= most.value() || request.heldByScheduler().contains(Controller.CPUSET)) {
            return wish;
        }
        notice("slots", wish, most);
        return most;
    }

    private Choice<Integer> gpus() {
        Choice<Integer> wish = wishes.choose(LimitKey.GPUS, LimitValues::gpus, 0);
        Choice<Integer> most = maxima.choose(LimitKey.GPUS, LimitValues::gpus, Integer.MAX_VALUE);
        if (wish.value() <= most.value()) {
            return wish;
        }
        notice("GPUs", wish, most);
        return most;
    }

    private Limits limits(int slots) {
        Choice<Memory> wish = wishes.choose(LimitKey.MEMORY, LimitValues::memory, ANY_MEMORY);
        Choice<Memory> most = maxima.choose(LimitKey.MEMORY, LimitValues::memory, ANY_MEMORY);
        int noticesBefore = notices.size();
        Limit<Size> memory = lowered("memory", total(wish, slots), total(most, slots));
        Memory decisive = wish.value().total(slots).exceeds(memory.value()) ? most.value() : wish.value();
        Limit<Size> swap = lowered(
                "swap",
                wishes.choose(LimitKey.SWAP, LimitValues::swap, Size.ZERO),
                maxima.choose(LimitKey.SWAP, LimitValues::swap, Size.UNLIMITED));
        if (request.heldByScheduler().contains(Controller.MEMORY)) {
            // These two would bind only a process that joins from outside the scheduler's cgroups.
            notices.subList(noticesBefore, notices.size()).clear();
        }
        Limit<Span> cpuTime = limit("CPU time", LimitKey.CPU_TIME, values -> values.cpuTimeFor(slots), Span.UNLIMITED);
        Limit<Span> soft = limit("soft CPU time", LimitKey.CPU_TIME_SOFT, LimitValues::cpuTimeSoft, Span.UNLIMITED);
        Limit<Span> wallTime = limit("wall time", LimitKey.WALL_TIME, LimitValues::wallTime, Span.UNLIMITED);
        return new Limits(
                memory,
                decisive.perSlot() && memory.isSet() ? decisive.size() : null,
                swap,
                cpuTime,
                soft,
                wallTime,
                isLeftToScheduler(wallTime),
                limit("pids", LimitKey.PIDS, LimitValues::pids, Count.UNLIMITED),
                cpuTimePerSlot(cpuTime, slots));
    }

    private @Nullable Span cpuTimePerSlot(Limit<Span> granted, int slots) {
        Function<LimitValues, @Nullable LimitValues> stating =
                values -> values.cpuTimeFor(slots) == null ? null : values;
        LimitValues wish =
                wishes.choose(LimitKey.CPU_TIME, stating, LimitValues.NONE).value();
        LimitValues decisive = granted.value().equals(wish.cpuTimeFor(slots))
                ? wish
                : maxima.choose(LimitKey.CPU_TIME, stating, LimitValues.NONE).value();
        return decisive.cpuTimePerSlot();
    }

    /** The scheduler knows nothing of a lower maximum, so cgwarden has to enforce that itself. */
    private boolean isLeftToScheduler(Limit<Span> wallTime) {
        Origin origin = request.origin();
        return origin != null
                && origin.enforcesWallTime()
                && request.asked().wallTime() == null
                && wallTime.value().equals(request.scheduled().wallTime());
    }

    private <T extends Amount<T>> Limit<T> limit(
            String what, LimitKey key, Function<LimitValues, @Nullable T> part, T unlimited) {
        return lowered(what, wishes.choose(key, part, unlimited), maxima.choose(key, part, unlimited));
    }

    private <T extends Amount<T>> Limit<T> lowered(String what, Choice<T> wish, Choice<T> most) {
        if (wish.value().exceeds(most.value())) {
            notice(what, wish, most);
            return new Limit<>(most.value(), most.source(), true);
        }
        boolean atMaximum = !most.value().isUnlimited() && wish.value().equals(most.value());
        return new Limit<>(wish.value(), wish.source(), atMaximum);
    }

    private <T> void notice(String what, Choice<T> wish, Choice<T> most) {
        if (wish.requested()) {
            notices.add(what + " lowered from " + wish.value() + " to " + most.value() + ", " + most.source());
        }
    }

    private <T> Choice<T> setting(Function<Terms, @Nullable Placed<T>> part, T builtIn) {
        for (Rule rule : rules) {
            Placed<T> own = part.apply(rule.terms());
            if (own != null) {
                return new Choice<>(own.value(), own.place().sourceIn(rule.title()), false);
            }
        }
        Placed<T> shared = part.apply(general);
        return shared == null
                ? new Choice<>(builtIn, Source.BUILT_IN, false)
                : new Choice<>(shared.value(), shared.place().sourceIn("the configuration"), false);
    }

    private static Choice<Size> total(Choice<Memory> memory, int slots) {
        return new Choice<>(memory.value().total(slots), memory.source(), memory.requested());
    }
}
