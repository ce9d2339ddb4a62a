package org.cgwarden.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.LimitValues.Memory;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PolicyTest {
    private static final String SITE = """
            on-oom = process
            defaults { memory-per-slot = 1G, pids = 500 }
            maximum { memory = 6G, wall-time = 2d, slots = 8 }
            rules = [
              { name = short, match { queue = [short, debug] }, mode = audit
                defaults { memory = 350M }
                maximum { cpu-time = 20m, memory-per-slot = 2G } }
              { name = staff, match { group = staff, user = ann }, defaults { slots = 2 } }
            ]
            """;
    private static final Account ANN = new Account("ann", new Uid(1000), 100, List.of(), Set.of("users", "staff"), "/");
    private static final Account BOB = new Account("bob", new Uid(1001), 100, List.of(), Set.of("staff"), "/");
    private static final LimitValues NONE = LimitValues.NONE;

    @TempDir
    Path dir;

    @Test
    void builtInIsOneSlotAndNoSwap() {
        String source = "the built-in default";
        Limit<Span> anyTime = new Limit<>(Span.UNLIMITED, Source.named(source), false);
        Limits limits = new Limits(
                new Limit<>(Size.UNLIMITED, Source.named(source), false),
                new Limit<>(Size.ZERO, Source.named(source), false),
                anyTime,
                anyTime,
                anyTime,
                false,
                new Limit<>(Count.UNLIMITED, Source.named(source), false),
                anyTime,
                anyTime);

        assertThat(SamplePolicy.BUILT_IN.grant(request(BOB, null, NONE)))
                .isEqualTo(new Grant(
                        1,
                        source,
                        0,
                        source,
                        limits,
                        Mode.ENFORCE,
                        new JobTreatment(OnOom.JOB, false, Summary.ALWAYS, JobKind.SCRIPT, List.of(), Reruns.NONE),
                        List.of(),
                        source,
                        source,
                        source,
                        List.of()));
    }

    @Test
    void theDefaultForASlotMultipliesBySlots() {
        Limits limits = site().grant(request(BOB, "long", slots(3))).limits();

        assertThat(limits.memory())
                .isEqualTo(new Limit<>(
                        Size.parse("3G"), Source.named("defaults (cgwarden.conf:2)"), false, Size.parse("1G")));
    }

    @Test
    void theFirstMatchingRuleOverridesKeyByKey() {
        Grant grant = site().grant(request(ANN, "debug", NONE));

        assertThat(grant.slots()).isEqualTo(1);
        assertThat(grant.limits().memory())
                .isEqualTo(new Limit<>(Size.parse("350M"), Source.named("rule \"short\" (cgwarden.conf:6)"), false));
        assertThat(grant.limits().memory().perSlot()).isNull();
        assertThat(grant.limits().pids().value()).isEqualTo(new Count(500));
        assertThat(grant.limits().cpuTime())
                .isEqualTo(new Limit<>(
                        Span.parse("20m"), Source.named("the maximum of rule \"short\" (cgwarden.conf:7)"), true));
        assertThat(grant.mode()).isEqualTo(Mode.AUDIT);
        assertThat(grant.treatment().onOom()).isEqualTo(OnOom.PROCESS);
        assertThat(grant.notices()).isEmpty();
    }

    @Test
    void everyPartOfAMatchMustFit() {
        assertThat(site().grant(request(ANN, null, NONE)).slotsSource()).isEqualTo("rule \"staff\" (cgwarden.conf:8)");
        assertThat(site().grant(request(BOB, null, NONE)).rules()).isEmpty();
    }

    @Test
    void theMaximumLowersARequestAndSaysSo() {
        Grant grant = new ConfigDir(dir)
                .load(SITE.replace("audit", "enforce"))
                .policy()
                .grant(request(BOB, "short", slots(9).or(memory("unlimited"))));

        assertThat(grant.slots()).isEqualTo(8);
        assertThat(grant.limits().memory().perSlot()).isEqualTo(Size.parse("2G"));
        assertThat(grant.notices())
                .containsExactly(
                        "slots lowered from 9 to 8, the maximum (cgwarden.conf:3)",
                        "memory lowered from unlimited to 16 GiB, the maximum of rule \"short\" (cgwarden.conf:7)");
    }

    @Test
    void askingForExactlyTheMaximumLeavesNothingMoreToAskFor() {
        Grant grant = site().grant(request(BOB, null, memory("6G")));

        assertThat(grant.limits().memory()).isEqualTo(new Limit<>(Size.parse("6G"), Source.REQUEST, true));
        assertThat(grant.notices()).isEmpty();
    }

    @Test
    void theRequestComesBeforeTheScheduler() {
        Grant grant = site().grant(fromSlurm(memory("2G"), memory("3G").or(slots(4)), true, null));

        assertThat(grant.limits().memory()).isEqualTo(new Limit<>(Size.parse("2G"), Source.REQUEST, false));
        assertThat(grant.slotsSource()).isEqualTo("Slurm");
    }

    @Test
    void onlyTheSchedulersOwnWallLimitIsLeftToIt() {
        assertThat(leftToScheduler(NONE, wall("2d"), true)).isTrue();
        assertThat(leftToScheduler(NONE, wall("2d"), false)).isFalse();
        assertThat(leftToScheduler(NONE, wall("3d"), true)).isFalse();
        assertThat(leftToScheduler(wall("1h"), wall("1h"), true)).isFalse();
        assertThat(leftToScheduler(NONE, NONE, true)).isFalse();
    }

    @Test
    void chosenCpusCountAsSlots() {
        assertThat(site().grant(onCpus("0-2")).slots()).isEqualTo(3);
        assertThatThrownBy(() -> site().grant(onCpus("0-8")))
                .hasMessage("--cpus 0-8 names 9 CPUs, but the maximum (cgwarden.conf:3) is 8 slots: name fewer");
        assertThat(site().grant(fromSlurm(NONE, slots(5), true, CpuSet.parse("0-9")))
                        .slots())
                .isEqualTo(5);
    }

    @Test
    void auditNeitherRefusesNorWarnsOfTheMaximum() {
        Policy audit = new ConfigDir(dir).load("mode = audit\n" + SITE).policy();

        assertThat(audit.grant(onCpus("0-8")).notices()).isEmpty();
    }

    @Test
    void refusesLimitsUnderWhichNothingRuns() {
        for (LimitValues bad : List.of(memory("0"), memory("1023K"), wall("0s"), slots(0))) {
            assertThatThrownBy(() -> SamplePolicy.BUILT_IN.grant(request(BOB, null, bad)))
                    .isInstanceOf(Refusal.class);
        }
        assertThat(SamplePolicy.BUILT_IN
                        .grant(request(BOB, null, memory("1M")))
                        .limits()
                        .memory()
                        .isSet())
                .isTrue();
    }

    @Test
    void anUpdatePassesTheMaximumAndKeepsTheRest() {
        Limits before = site().grant(fromSlurm(NONE, slots(2).or(wall("1h")), true, null))
                .limits();

        assertThat(Policy.update(before, 2, memory("9G"), Source.named("root")))
                .isEqualTo(before.withMemory(new Limit<>(Size.parse("9G"), Source.named("root"), false)));
        assertThat(Policy.update(before, 2, wall("9d"), Source.named("root")))
                .isEqualTo(before.withWallTime(new Limit<>(Span.parse("9d"), Source.named("root"), false), false));
        assertThatThrownBy(() -> Policy.update(before, 2, slots(3), Source.named("root")))
                .hasMessageContaining("cannot change");
        assertThatThrownBy(() -> Policy.update(before, 2, memory("0"), Source.named("root")))
                .hasMessageContaining("1M or more");
    }

    @Test
    void lintFindsRulesThatEarlierOnesHide() {
        assertThat(site().lint()).isEmpty();
        assertThat(new ConfigDir(dir).load("""
                rules += { name = a, match { queue = a } }
                rules += { name = b, match { queue = b } }
                rules += { name = both, match { queue = [a, b], user = ann } }
                rules += { name = wider, match { queue = [a, c] } }
                rules += { name = rest }
                rules += { match { group = staff } }
                """).policy().lint())
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith("cgwarden.conf:3: rule \"both\" can never match")
                                .contains("rule \"a\" (cgwarden.conf:1) and rule \"b\" (cgwarden.conf:2)"),
                        line -> assertThat(line).startsWith("cgwarden.conf:6: rule \"#6\" can never match"));
    }

    @Test
    void lintFindsDefaultsAboveTheMaximum() {
        assertThat(new ConfigDir(dir).load("""
                defaults { slots = 2, memory-per-slot = 3G, pids = unlimited, wall-time = 1d }
                maximum { memory = 4G, pids = 10, cpu-time = 1h }
                rules += { match { queue = a }, defaults { cpu-time = 2h }, maximum { wall-time = 1h } }
                rules += { match { queue = b }, defaults { cpu-time = 2h }, maximum { cpu-time = 3h } }
                """).policy().lint())
                .satisfiesExactly(
                        line -> assertThat(line)
                                .startsWith(
                                        "cgwarden.conf:1: the default memory of 6 GiB is above the maximum of 4 GiB (cgwarden.conf:2)"),
                        line -> assertThat(line).startsWith("cgwarden.conf:3: the default cpu-time of 2 h"));
    }

    private Policy site() {
        return new ConfigDir(dir).load(SITE).policy();
    }

    private boolean leftToScheduler(LimitValues asked, LimitValues scheduled, boolean enforces) {
        return site().grant(fromSlurm(asked, scheduled, enforces, null))
                .limits()
                .wallLeftToScheduler();
    }

    private static JobRequest request(Account owner, @Nullable String queue, LimitValues asked) {
        return new JobRequest(
                new JobId("1"),
                null,
                owner,
                queue,
                null,
                asked,
                NONE,
                null,
                null,
                new JobRequest.Traits(false, false),
                null,
                Set.of(),
                Labels.NONE,
                "n1",
                LocalDate.EPOCH);
    }

    private static JobRequest onCpus(String cpus) {
        return new JobRequest(
                new JobId("1"),
                null,
                ANN,
                null,
                CpuSet.parse(cpus),
                NONE,
                NONE,
                null,
                null,
                new JobRequest.Traits(false, false),
                null,
                Set.of(),
                Labels.NONE,
                "n1",
                LocalDate.EPOCH);
    }

    private static JobRequest fromSlurm(
            LimitValues asked, LimitValues scheduled, boolean enforces, @Nullable CpuSet cpus) {
        JobId id = new JobId("1");
        return new JobRequest(
                id,
                null,
                BOB,
                null,
                cpus,
                asked,
                scheduled,
                null,
                null,
                new JobRequest.Traits(false, false),
                new Origin(Scheduler.SLURM, id, enforces, null, null, Map.of()),
                Set.of(),
                Labels.NONE,
                "n1",
                LocalDate.EPOCH);
    }

    private static LimitValues slots(int slots) {
        return new LimitValues(slots, null, null, null, null, null, null);
    }

    private static LimitValues memory(String size) {
        return new LimitValues(null, new Memory(Size.parse(size), false), null, null, null, null, null);
    }

    private static LimitValues wall(String time) {
        return new LimitValues(null, null, null, null, null, Span.parse(time), null);
    }
}
