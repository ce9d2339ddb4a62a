package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.cgwarden.allocation.SlotKind;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.config.Settings.Schedulers;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.policy.ConfigLocation;
import org.cgwarden.policy.LimitKey;
import org.cgwarden.policy.Policy;
import org.cgwarden.policy.Rule;
import org.cgwarden.policy.SamplePolicy;
import org.cgwarden.policy.Terms;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    @TempDir
    Path dir;

    @Test
    void pinsEveryDefault() {
        assertThat(Settings.builtIn())
                .isEqualTo(new Settings(
                        new Settings.Agent(
                                Path.of("/var/lib/cgwarden"),
                                Path.of("/var/log/cgwarden"),
                                null,
                                Span.parse("1h"),
                                null,
                                Size.parse("64M"),
                                Settings.Agent.Role.COMPUTE),
                        new Settings.Cores(
                                Settings.Cores.Source.ALLOCATE, CpuSet.EMPTY, SlotKind.THREAD, WhenFull.SHARE),
                        new Settings.Gpus(Settings.Gpus.Source.NONE, List.of()),
                        new Settings.Memory(Size.ZERO, 0, false, null),
                        new IdleThresholds(0.05, Size.parse("50K"), 0.02),
                        new Settings.Access(Set.of(), Set.of()),
                        new Settings.Environment(List.of("OMP_NUM_THREADS")),
                        new Settings.History(Size.parse("64M"), null, true, null),
                        new Settings.Metrics(null),
                        new Settings.Hooks(null, null, null, Span.seconds(30)),
                        new Schedulers(
                                Span.seconds(5),
                                new Schedulers.Slurm(null, false),
                                new Schedulers.GridEngine(null, false),
                                new Schedulers.Lsf(null, null, false, null, null)),
                        SamplePolicy.BUILT_IN));
    }

    @Test
    void pinsEveryKey() {
        Settings settings = new ConfigDir(dir).load("""
                agent { state-dir = /s, log-dir = /l, cgroup-parent = /batch, abandon-after = unlimited }
                agent { node-name = n1.example, log-max-size = 1M }
                cores { source = scheduler, reserved = "0-1,8", slot = core, when-full = refuse }
                memory { reserved = 4G, bind-nodes = yes }
                access { trusted = [slurm, sgeadmin], login-groups = ops }
                agent.role = Login
                gpus { source = scheduler, devices = [/dev/g] }
                history.database { url = "jdbc:postgresql://db/jobs", user = node, password-file = /p }
                hooks { on-kill = /k, on-stuck = /t, on-idle = /i, timeout = 9s }
                idle { cpu = 1%, data-per-second = 1M, gpu = "10 %" }
                environment.thread-variables = [GOMAXPROCS]
                history { max-size = 2M, archive-dir = /a, syslog = off }
                metrics.listen = "[::1]:9306"
                schedulers { timeout = 2s, slurm { bin-dir = /b1, admin-comment = true }, lsf.bin-dir = /b3 }
                schedulers.lsf { env-dir = /e3, job-limits = true, memory-limit-per = slot, threads-per-process = 8 }
                schedulers.gridengine { bin-dir = /b2, enforce-wall-time = true }
                """);

        assertThat(settings)
                .isEqualTo(new Settings(
                        new Settings.Agent(
                                Path.of("/s"),
                                Path.of("/l"),
                                "/batch",
                                Span.UNLIMITED,
                                "n1.example",
                                Size.parse("1M"),
                                Settings.Agent.Role.LOGIN),
                        new Settings.Cores(
                                Settings.Cores.Source.SCHEDULER, CpuSet.of(0, 1, 8), SlotKind.CORE, WhenFull.REFUSE),
                        new Settings.Gpus(Settings.Gpus.Source.SCHEDULER, List.of(Path.of("/dev/g"))),
                        new Settings.Memory(Size.parse("4G"), 0, true, new ConfigLocation("cgwarden.conf", 4)),
                        new IdleThresholds(0.01, Size.parse("1M"), 0.1),
                        new Settings.Access(Set.of("slurm", "sgeadmin"), Set.of("ops")),
                        new Settings.Environment(List.of("GOMAXPROCS")),
                        new Settings.History(
                                Size.parse("2M"),
                                Path.of("/a"),
                                false,
                                new Settings.Database("jdbc:postgresql://db/jobs", "node", Path.of("/p"))),
                        new Settings.Metrics(InetSocketAddress.createUnresolved("::1", 9306)),
                        new Settings.Hooks(Path.of("/k"), Path.of("/t"), Path.of("/i"), Span.seconds(9)),
                        new Schedulers(
                                Span.seconds(2),
                                new Schedulers.Slurm(Path.of("/b1"), true),
                                new Schedulers.GridEngine(Path.of("/b2"), true),
                                new Schedulers.Lsf(
                                        Path.of("/b3"),
                                        Path.of("/e3"),
                                        true,
                                        Schedulers.Lsf.MemoryLimitPer.SLOT,
                                        new Count(8))),
                        SamplePolicy.BUILT_IN));
    }

    @Test
    void pinsEveryKeyOfALimitBlock() {
        Terms terms = new ConfigDir(dir).load("""
                defaults { slots = 2, memory = 1.5g, swap = 350 MB, cpu-time = 20 minutes
                  cpu-time-soft = 500ms, wall-time = "1-02:00:00", pids = 64 }
                maximum { slots = unlimited, memory-per-slot = 2GiB }
                """).policy().general();

        assertThat(terms.defaults().values())
                .isEqualTo(new LimitValues(
                        2,
                        new LimitValues.Memory(Size.mebibytes(1536), false),
                        Size.mebibytes(350),
                        Span.seconds(1200),
                        Span.millis(500),
                        Span.seconds(26 * 3600),
                        new Count(64)));
        assertThat(terms.maximum().values())
                .isEqualTo(new LimitValues(
                        Integer.MAX_VALUE,
                        new LimitValues.Memory(Size.mebibytes(2048), true),
                        null,
                        null,
                        null,
                        null,
                        null));
    }

    @Test
    void aFileAsAdminsSaveItEqualsACleanOne() throws IOException {
        ConfigDir config = new ConfigDir(dir);
        String clean =
                "# rules\ncores { when-full = refuse }\nrules = [\n  { name = a, defaults { memory = 2G } }\n]\n";
        Settings expected = config.load(clean);

        for (String saved : List.of(
                clean.replace("\n", "\r\n"),
                clean.replace("\n", "\r"),
                "\uFEFF" + clean,
                clean.replace(' ', '\t'),
                clean.replace(' ', '\u00a0'),
                clean.replace("# rules", "# règles für Åsa"),
                clean.replace("refuse", "Refuse").replace("2G", "2 gb"),
                clean.replace("cores", "Cores").replace("memory", "MEMORY"))) {
            assertThat(config.load(saved)).as(saved).isEqualTo(expected);
        }
        Files.writeString(config.file().path(), clean.replace("# rules", "# règles"), StandardCharsets.ISO_8859_1);
        assertThat(SettingsLoader.load(config.file()).settings()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"0 | 0", "0-1 | 0-1", "[0, 2-3] | 0,2-3"})
    void reservedCpusNeedNoQuotes(String typed, String expected) {
        assertThat(new ConfigDir(dir).load("cores.reserved = " + typed).cores().reserved())
                .hasToString(expected);
    }

    @Test
    void aValueMayStandOnTheLineAfterItsKey() {
        Policy policy = new ConfigDir(dir)
                .load("mode =\n  audit\nrules =\n  [ { name = a } ]")
                .policy();

        assertThat(policy.mode()).isEqualTo(Mode.AUDIT);
        assertThat(policy.rules()).hasSize(1);
    }

    @Test
    void namesThatLookLikeNumbersStayAsTyped() {
        Rule rule = new ConfigDir(dir)
                .load("rules += { match.queue = [007, 1.10, 24h] }")
                .policy()
                .rules()
                .get(0);

        assertThat(rule.match().queues().patterns()).containsExactlyInAnyOrder("007", "1.10", "24h");
    }

    @Test
    void nullTakesAValueBackAndAnEmptyStringSwitchesOff() {
        assertThat(new ConfigDir(dir).load("defaults.memory = 1G\ndefaults.memory = null\nmetrics.listen = \"\""))
                .isEqualTo(Settings.builtIn());
    }

    @Test
    void includedValuesKeepTheirOwnFileAndLine() {
        Policy policy = new ConfigDir(dir)
                .with("site.d/a.conf", "\uFEFF\r\ninclude required(file(\"b.conf\"))\r\nrules += { name = a }")
                .with("site.d/b.conf", "\n\n\ndefaults.pids = 7")
                .load("defaults.swap = 1G\ninclude \"site.d/a.conf\"\nrules += { name = last }")
                .policy();

        assertThat(policy.general().defaults().places())
                .isEqualTo(Map.of(
                        LimitKey.SWAP,
                        new ConfigLocation("cgwarden.conf", 1),
                        LimitKey.PIDS,
                        new ConfigLocation("site.d/b.conf", 4)));
        assertThat(policy.rules())
                .extracting(Rule::place)
                .containsExactly(new ConfigLocation("site.d/a.conf", 3), new ConfigLocation("cgwarden.conf", 3));
    }

    @Test
    void aKeyThatASubstitutionUsesIsTheAdminsOwn() {
        Settings settings = new ConfigDir(dir).load("""
                base = /srv
                small { memory = 1G }
                vars { unused = 1, spare = 2G }
                agent.log-dir = ${base}/log
                memory.reserved = ${vars.spare}
                defaults = ${small} { pids = 9 }
                """);

        assertThat(settings.agent().logDir()).isEqualTo(Path.of("/srv/log"));
        assertThat(settings.memory().reserved()).isEqualTo(Size.parse("2G"));
        assertThat(settings.policy().general().defaults().places()).containsOnlyKeys(LimitKey.MEMORY, LimitKey.PIDS);
    }

    @Test
    void onlyTheDefaultFileMayBeAbsent() throws IOException {
        Path absent = dir.resolve("absent.conf");
        Path dangling = Files.createSymbolicLink(dir.resolve("link.conf"), absent);

        assertThat(SettingsLoader.load(new ConfigFile(absent, false)).settings())
                .isEqualTo(Settings.builtIn());
        assertThatThrownBy(() -> SettingsLoader.load(new ConfigFile(absent, true)))
                .hasMessageContaining("no such file");
        assertThatThrownBy(() -> SettingsLoader.load(new ConfigFile(dangling, false)))
                .hasMessageContaining("no such file");
        assertThatThrownBy(() -> SettingsLoader.load(new ConfigFile(dir, false)))
                .hasMessageContaining("directory");
    }
}
