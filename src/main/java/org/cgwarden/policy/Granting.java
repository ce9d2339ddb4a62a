package org.cgwarden.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.policy.Layers.Choice;
import org.cgwarden.policy.Layers.Part;
import org.jspecify.annotations.Nullable;

/** Works out the grant for one request. */
final class Granting {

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
                treatment(onOom, fixed, summary.value(), slots.value()),
                enforced ? List.copyOf(notices) : List.of(),
                mode.source().text(),
                onOom.source().text(),
                summary.source().text(),
                rules);
    }

    private JobTreatment treatment(Choice<OnOom> onOom, boolean fixed, Summary summary, int slots) {
        Map<String, String> context =
                request.origin() == null ? Map.of() : request.origin().context();
        String soft = context.get(Origin.SOFT_WALL_TIME);
        Size most = maxima.choose(LimitKey.MEMORY, values -> values.memoryFor(slots), Size.UNLIMITED)
                .value();
        Reruns reruns = new Reruns(setting(Terms::reruns, 0).value(), 0, most);
        boolean stated = !onOom.source().equals(Source.BUILT_IN);
        return new JobTreatment(onOom.value(), fixed, summary, stated ? null : JobKind.SCRIPT, List.of(), reruns)
                .foundToBe(
                        context.containsKey(Origin.ALLOCATION)
                                ? JobKind.INTERACTIVE
                                : JobKind.ofName(request.labels().name()))
                .with(request.warn())
                .with(
                        soft == null
                                ? null
                                : new EarlySignal(
                                        Signal.USR1, Span.ZERO, new Span(Long.parseLong(soft)), Recipients.ALL));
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
        return request.heldByScheduler().contains(Controller.CPUSET) ? wish : lower("slots", wish, most);
    }

    private Choice<Integer> gpus() {
        return lower(
                "GPUs",
                wishes.choose(LimitKey.GPUS, LimitValues::gpus, 0),
                maxima.choose(LimitKey.GPUS, LimitValues::gpus, Integer.MAX_VALUE));
    }

    private Limits limits(int slots) {
        int noticesBefore = notices.size();
        Limit<Size> memory = limit(
                "memory",
                LimitKey.MEMORY,
                values -> values.memoryFor(slots),
                LimitValues::memoryPerSlot,
                Size.UNLIMITED);
        Limit<Size> swap = capped(
                "swap",
                wishes.choose(LimitKey.SWAP, LimitValues::swap, Size.ZERO),
                maxima.choose(LimitKey.SWAP, LimitValues::swap, Size.UNLIMITED),
                values -> null);
        if (request.heldByScheduler().contains(Controller.MEMORY)) {
            // Drop the notices on memory and swap. The scheduler's cgroup holds those limits, so cgwarden's would bind
            // only a process that joins from outside it.
            notices.subList(noticesBefore, notices.size()).clear();
        }
        Limit<Span> cpuTime = limit(
                "CPU time",
                LimitKey.CPU_TIME,
                values -> values.cpuTimeFor(slots),
                LimitValues::cpuTimePerSlot,
                Span.UNLIMITED);
        Limit<Span> soft = limit(
                "soft CPU time", LimitKey.CPU_TIME_SOFT, LimitValues::cpuTimeSoft, values -> null, Span.UNLIMITED);
        Limit<Span> wall =
                limit("wall time", LimitKey.WALL_TIME, LimitValues::wallTime, values -> null, Span.UNLIMITED);
        Limit<Count> pids = limit("pids", LimitKey.PIDS, LimitValues::pids, values -> null, Count.UNLIMITED);
        Limit<Span> idle =
                limit("idle time", LimitKey.IDLE_TIME, LimitValues::idleTime, values -> null, Span.UNLIMITED);
        Limit<Span> gpuIdle = limit(
                "GPU idle time", LimitKey.GPU_IDLE_TIME, LimitValues::gpuIdleTime, values -> null, Span.UNLIMITED);
        return new Limits(memory, swap, cpuTime, soft, wall, isLeftToScheduler(wall), pids, idle, gpuIdle);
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
            String what, LimitKey key, Part<T> total, Part<T> perSlot, T unlimited) {
        return capped(what, wishes.choose(key, total, unlimited), maxima.choose(key, total, unlimited), perSlot);
    }

    private <T extends Amount<T>> Limit<T> capped(String what, Choice<T> wish, Choice<T> most, Part<T> perSlot) {
        Choice<T> granted = lower(what, wish, most);
        boolean atMaximum = !most.value().isUnlimited() && granted.value().equals(most.value());
        return new Limit<>(granted.value(), granted.source(), atMaximum, perSlot.of(granted.layer()));
    }

    /** Gives the wish, or the maximum if that is lower. An owner who asked for more gets a notice. */
    private <T extends Comparable<T>> Choice<T> lower(String what, Choice<T> wish, Choice<T> most) {
        if (wish.value().compareTo(most.value()) <= 0) {
            return wish;
        }
        if (wish.requested()) {
            notices.add(what + " lowered from " + wish.value() + " to " + most.value() + ", " + most.source());
        }
        return most;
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
}
