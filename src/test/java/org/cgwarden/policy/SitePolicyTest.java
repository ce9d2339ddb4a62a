package org.cgwarden.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Set;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.config.LastGoodSettings;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a real site writes: exceptions, days, patterns and a folder of files. */
class SitePolicyTest {
    private static final Account ANN = new Account("ann", new Uid(1000), 100, List.of(), Set.of("lab-a"), "/");
    private static final String QUEUE =
            "rules += { name = gpu, match.queue = \"gpu-*\", maximum { memory = 1G, cpu-time-per-slot = 1h }, on-oom = job }\n";
    private static final String EXCEPTION =
            "rules += { name = ann, match.user = ann, maximum.memory = 8G, until = 2027-01-15 %s }\n";

    @TempDir
    Path dir;

    private Policy policy(String text) {
        return new ConfigDir(dir).load(text).policy();
    }

    private static Grant grant(Policy policy, String day) {
        return policy.grant(new JobRequest(
                new JobId("1"),
                null,
                ANN,
                "gpu-long",
                null,
                new LimitValues(4, null, null, null, null, null, null),
                LimitValues.NONE,
                OnOom.PROCESS,
                null,
                new JobRequest.Traits(false, false),
                null,
                Set.of(),
                new Labels("align reads", "physics", null),
                "gpu07",
                LocalDate.parse(day)));
    }

    @Test
    void anExceptionThatContinuesKeepsItsQueuesOtherLimitsUntilItsDayIsOver() {
        Policy policy =
                policy(EXCEPTION.formatted(", continue = true") + QUEUE + "rules += { name = rest, maximum.pids = 5 }");
        Grant lastDay = grant(policy, "2027-01-15");

        assertThat(lastDay.rules()).extracting(Rule::name).containsExactly("ann", "gpu");
        assertThat(List.<Object>of(
                        lastDay.limits().memory().value(),
                        lastDay.limits().cpuTime().value(),
                        lastDay.limits().pids().value(),
                        lastDay.treatment().onOom()))
                .isEqualTo(List.<Object>of(Size.parse("8G"), Span.parse("4h"), Count.UNLIMITED, OnOom.JOB));
        assertThat(grant(policy, "2027-01-16").limits().memory().value()).isEqualTo(Size.parse("1G"));
        assertThat(policy.expired(LocalDate.parse("2027-01-15"))).isEmpty();
        assertThat(policy.expired(LocalDate.parse("2027-01-16")))
                .singleElement()
                .asString()
                .contains("\"ann\" expired after 2027-01-15");
        assertThat(policy.lint()).isEmpty();
    }

    @Test
    void anExceptionThatDropsLimitsIsPointedOutUnlessThatIsMeant() {
        assertThat(grant(policy(EXCEPTION.formatted("") + QUEUE), "2027-01-01")
                        .limits()
                        .cpuTime()
                        .isSet())
                .isFalse();
        assertThat(policy(EXCEPTION.formatted("") + QUEUE).lint())
                .singleElement()
                .asString()
                .contains("do not get maximum.cpu-time from rule \"gpu\"");
        assertThat(policy(EXCEPTION.formatted(", continue = false") + QUEUE).lint())
                .isEmpty();
        assertThat(policy(QUEUE + "rules += { match.queue = \"gpu-a*\" }").lint())
                .singleElement()
                .asString()
                .contains("can never match");
        assertThat(policy("rules += { until = 2027-01-15 }\n" + QUEUE).lint()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "account = physics; 1",
                "account = phys; 0",
                "name = \"align *\"; 1",
                "name = align; 0",
                "interactive = false; 1",
                "interactive = true; 0",
                "gpus = false; 1",
                "gpus = true; 0",
                "qos = \"*\"; 0",
                "node = \"gpu[01-08]\"; 1",
                "node = \"gpu[1-8]\"; 0",
                "node = \"g*u*7\"; 1",
                "group = \"lab-*\"; 1",
                "user = \"an*nn\"; 0",
                "queue = \"gpu.*\"; 0"
            })
    void everyPartOfAMatchTakesPatterns(String match, int rules) {
        assertThat(grant(policy("rules += { match { " + match + " } }"), "2027-01-01")
                        .rules())
                .hasSize(rules);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "rules += { match.partition = a }; did you mean \"queue\"",
                "rules += { until = 01/02/2027 }; like 2027-01-15",
                "rules += { until = 2027-02-30 }; is not a day",
                "rules += { match.node = \"n[1-\" }; not a list of nodes",
                "maximum { cpu-time = 1h, cpu-time-per-slot = 1m }; keep one of them",
                "memory.reserved = 100%; less than 100%",
                "history.database.url = \"jdbc:postgresql://db/x?password=secret\"; set password-file"
            })
    void mistakesAreNamed(String text, String message) {
        assertThat(new ConfigDir(dir).errors(text))
                .singleElement()
                .asString()
                .contains(message)
                .doesNotContain("secret");
    }

    @Test
    void aShareOfMemoryIsOfEachNodesOwn() {
        assertThat(new ConfigDir(dir).load("memory.reserved = 12.5 %").memory().reservedOf(Size.parse("64G")))
                .isEqualTo(Size.parse("8G"));
    }

    @Test
    void theFolderIsReadAfterTheFileInOrderAndOnceAlsoFromTheLastGoodCopy() throws IOException {
        ConfigDir config = new ConfigDir(dir)
                .with("conf.d/20-b.conf", "rules += { name = b }, mode = audit")
                .with("conf.d/10-a.conf", "rules += { name = a }")
                .with("conf.d/30-c.conf", "rules += { name = c }")
                .with("conf.d/40-d.conf.rpmsave", "bad")
                .with("conf.d/.#10-a.conf", "bad");
        Settings settings = config.load("mode = enforce\ninclude \"./conf.d/30-c.conf\"\nrules += { name = main }");
        LastGoodSettings copy = new LastGoodSettings(dir.resolve("copy"));
        copy.save(SettingsLoader.load(config.file()));

        assertThat(settings.policy().rules()).extracting(Rule::name).containsExactly("c", "main", "a", "b");
        assertThat(settings.policy().mode()).isEqualTo(Mode.AUDIT);
        assertThat(config.with("conf.d/10-a.conf", "\nmdoe = 1").errors(""))
                .singleElement()
                .asString()
                .startsWith("conf.d/10-a.conf:2: unknown key");
        assertThat(copy.load(config.file())).contains(settings);
    }

    @Test
    void anExpiredRuleIsOnlySaidToHaveExpired() {
        assertThat(policy(EXCEPTION.formatted("") + QUEUE).warnings(LocalDate.parse("2027-01-16")))
                .singleElement()
                .asString()
                .contains("expired");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "maximum.memory = 1G; match.user = ann, continue = true; 1",
                "maximum.memory = 1G; match.user = ann; 1",
                "maximum.memory = 1G; match.group = lab, continue = true; 1",
                "maximum.memory = 1G, continue = true; match.user = ann; 1",
                "maximum.memory = 1G; match.group = lab; 0",
                "maximum.memory = 1G; match { user = ann, queue = short }; 0",
                "maximum.memory = 1G, continue = false; match.user = ann; 0",
                "defaults.memory = 1G, continue = true; match.user = ann; 0"
            })
    void anExceptionThatPlainlyComesTooLateIsPointedOut(String first, String second, int warnings) {
        assertThat(new ConfigDir(dir)
                        .with("conf.d/a.conf", "rules += { name = ann, maximum.memory = 4G, " + second + " }")
                        .warnings("rules += { name = gpu, match.queue = \"gpu-*\", " + first + " }"))
                .hasSize(warnings)
                .allMatch(line ->
                        line.startsWith("conf.d/a.conf:1: rule \"ann\" loses to rule \"gpu\" (cgwarden.conf:1)"));
    }

    @ParameterizedTest
    @CsvSource({"queue = short, true", "interactive = false, false"})
    void aRuleThatContinuesIsPointedOutBehindOneThatTakesItsJobs(String earlier, boolean warned) {
        String rules = "rules += { name = first, match { " + earlier + " }, maximum.cpu-time = 20m }\n"
                + "rules += { name = shells, match.interactive = true, continue = true, maximum.idle-time = 2h }";

        assertThat(new ConfigDir(dir).warnings(rules))
                .hasSize(warned ? 1 : 0)
                .allMatch(line -> line.contains("rule \"shells\" loses to rule \"first\""));
    }

    @Test
    void anUpdateKeepsTheFactorOfCpuTimeOnlyWhileItHolds() {
        Limits granted = grant(policy(QUEUE), "2027-01-01").limits();
        LimitValues whole = new LimitValues(null, null, null, Span.parse("9h"), null, null, null);

        assertThat(Policy.update(granted, 4, LimitValues.NONE, Source.named("root"))
                        .cpuTime()
                        .perSlot())
                .isEqualTo(Span.parse("1h"));
        assertThat(Policy.update(granted, 4, whole, Source.named("root"))
                        .cpuTime()
                        .perSlot())
                .isNull();
    }
}
