package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigErrorsTest {
    @TempDir
    Path dir;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "defualts { slots = 1 }                  | unknown key \"defualts\": did you mean \"defaults\"?",
                "cores.when_full = share                 | did you mean \"when-full\"?",
                "rules += { match { qeueu = a } }        | unknown key \"rules.match.qeueu\": did you mean \"queue\"?",
                "defaults.mem = 1G                       | \"memory\"",
                "state-dir = /x | agent.state-dir",
                "defaults.reruns = 2 | move it out of defaults, to the top level",
                "rules += { defaults.reruns = 2 } | move it, to be rules.reruns",
                "rules += { idle.cpu = 5% } | a rule cannot set that: set idle outside the rules, for the whole node",
                "rules += { when-full = refuse } | a rule cannot set that: set cores.when-full outside the rules",
                "defaults.idle = 1h | \"idle-time\"",
                "spare = 1G # ${spare}                   | vars { }",
                "defaults.memory = 350                   | defaults.memory: size \"350\" has no unit",
                "defaults.memory = 1K                    | 1M or more",
                "defaults { memory = 1G, memory-per-slot = 1G } | keep one of them",
                "defaults.slots = 0                      | not a number of slots",
                "maximum.cpu-time = 0s                   | lets nothing run",
                "maximum.wall-time = \"20:00\"           | ambiguous",
                "maximum.wall-time = 1:00:00             | double quotes",
                "maximum { wall-time = 01:00:00 }        | needs double quotes",
                "maximum { pids = 1; memory = 1G }       | put a comma",
                "rules += { queue = short }              | move it, to be rules.match.queue",
                "rules += { match.gpus = 2 }             | neither true nor false",
                "rules += { match.slots = 2 }            | a rule cannot match on that",
                "idle.cpu = 0.5                          | is not a percentage",
                "reruns = 11                             | from 0 to 10",
                "rules += { match.memory = 1G }          | a rule cannot match on that",
                "rules += { memory = 1G }                | to be rules.defaults.memory or rules.maximum.memory",
                "cores.reserved = 0,1                    | double quotes",
                "mode audit                              | write key = value",
                "rules += { match { queue = a,b } }      | around a list",
                "mode =   # later                        | no value after =",
                "mode = off                              | write one of enforce, audit",
                "mode = [audit]                          | takes a plain value",
                "mode = audit, Mode = enforce            | use one spelling",
                "memory = 4G                             | must hold keys in braces",
                "rules { name = a }                      | must be a list: add each with rules += { ... }",
                "rules { name = a }, rules += {}         | write every rule as rules += { ... }",
                "access { trusted = a, trusted += b }    | [ ] around one that += adds to",
                "rules += { match.node = gpu[01-16] }    | double quotes around a value that holds one",
                "rules += { match.node = gpu[1,3]-ib }   | double quotes around a value that holds one",
                "rules += { match.queue = gpu-* }        | a value that holds * needs double quotes",
                "rules += { match.queue = [a, *-gpu] }   | a value that holds * needs double quotes",
                "rules += { match.queue = gpu? }         | a value that holds ? needs double quotes",
                "rules += { match.queue = c++ }          | a value that holds + needs double quotes",
                "access.trusted = ada@example.org        | a value that holds @ needs double quotes",
                "mode = audit, \033[1mon-oom = job       | colour codes",
                "memory.reserved = 0.05                  | write 5% for a share",
                "memory.reserved = 12.5                  | write 12.5% for a share",
                "rules =   # later                       | no value after =",
                "rules = [a]                             | must hold keys in braces",
                "rules += { match.queue = [] }           | can never match",
                "rules += { match.queue = \"a,b\" }      | exact names in a list",
                "agent.state-dir = state                 | not an absolute path",
                "agent.cgroup-parent = /a/../b           | without . and ..",
                "agent.node-name = a/b                   | not a node name",
                "agent.log-max-size = 0                  | too small",
                "memory.reserved = unlimited             | write a size",
                "history.syslog = maybe                  | neither true nor false",
                "metrics.listen = 9306                   | HOST:PORT",
                "metrics.listen = \"a:99999\"            | HOST:PORT",
                "schedulers.timeout = unlimited          | hang",
                "environment.thread-variables = \"A=B\"  | cannot be set",
                "agent.log-dir = ${PATH}                 | environment variables are not read",
                "include \"absent.conf\"                 | cannot include \"absent.conf\": there is no such file",
                "include \"cgwarden.conf\"               | would include itself",
                "include \"./cgwarden.conf\"             | would include itself",
                "include url(\"file:absent.conf\")       | only files can be included",
                "include classpath(\"absent.conf\")      | only files can be included"
            })
    void namesFileLineCauseAndRemedy(String line, String expected) {
        assertThat(new ConfigDir(dir).errors("# first\n\n" + line + "\n\nvars.last = 1\n"))
                .singleElement()
                .asString()
                .startsWith("cgwarden.conf:3: ")
                .contains(expected);
    }

    @Test
    void reportsEveryErrorInOrderAndRefusesWithTheFirst() {
        ConfigDir config = new ConfigDir(dir);

        assertThat(config.errors("mdoe = audit\ncores.slot = socket\nagent.log-dir = log"))
                .extracting(line -> line.substring(0, 15))
                .containsExactly("cgwarden.conf:1", "cgwarden.conf:2", "cgwarden.conf:3");
        assertThatThrownBy(() -> SettingsLoader.load(config.file()))
                .hasMessage(config.file().path()
                        + ":1: unknown key \"mdoe\": did you mean \"mode\"? (and 2 more: run cgwarden check)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\ncores.slto = core", "\ncores }"})
    void anErrorInAnIncludedFileNamesThatFile(String text) {
        assertThat(new ConfigDir(dir).with("more.conf", text).errors("include \"more.conf\""))
                .singleElement()
                .asString()
                .startsWith("more.conf:2: ");
    }

    @Test
    void statesItsLimits() {
        ConfigDir config = new ConfigDir(dir).with("empty.conf", "");
        for (int depth = 1; depth <= 17; depth++) {
            config.with(depth + ".conf", depth == 17 ? "" : "include \"" + (depth + 1) + ".conf\"");
        }

        assertThat(config.errors("#".repeat(1 << 20))).isEmpty();
        assertThat(config.errors("#".repeat((1 << 20) + 1)))
                .singleElement()
                .asString()
                .contains("larger than 1 MiB");
        assertThat(config.errors("vars = " + "[".repeat(32) + "]".repeat(32))).isEmpty();
        assertThat(config.errors("vars = " + "[".repeat(33) + "]".repeat(33)))
                .singleElement()
                .asString()
                .contains("32 deep");
        assertThat(config.errors("include \"2.conf\"")).isEmpty();
        assertThat(config.errors("include \"1.conf\""))
                .singleElement()
                .asString()
                .contains("16 deep");
        assertThat(config.errors("include \"empty.conf\"\n".repeat(257)))
                .singleElement()
                .asString()
                .contains("256 includes");
        assertThat(config.errors("vars" + ".a".repeat(50_000) + " = 1"))
                .singleElement()
                .asString()
                .contains("too long");
    }

    @Test
    void refusesUtf16ByName() throws IOException {
        ConfigFile file = new ConfigDir(dir).file();
        Files.writeString(file.path(), "mode = audit", StandardCharsets.UTF_16);

        assertThatThrownBy(() -> SettingsLoader.load(file)).hasMessageContaining("not UTF-8");
    }

    @Test
    void aDamagedFileGivesPrintableErrorsAndNeverCrashes() throws IOException {
        String sample = Files.readString(Path.of("conf/cgwarden.conf")).replaceAll("#.*", "");
        List<String> scraps = List.of(
                "{",
                "}",
                "[",
                "]",
                "\"",
                "${",
                "${mode}",
                "${?a}",
                "+=",
                ":",
                ",",
                "\n",
                "\\",
                "\u001b",
                "null",
                ".",
                "include ");
        Random random = new Random(1);
        int refused = 0;
        for (int round = 0; round < 500; round++) {
            int at = random.nextInt(sample.length() - 8);
            String damaged = sample.substring(0, at)
                    + scraps.get(random.nextInt(scraps.size()))
                    + sample.substring(at + random.nextInt(8));

            List<String> errors = new ConfigDir(dir).errors(damaged);

            assertThat(errors)
                    .as(damaged)
                    .allSatisfy(line -> assertThat(line).matches("cgwarden.conf:[0-9]+: \\P{Cntrl}+"));
            refused += errors.isEmpty() ? 0 : 1;
        }
        assertThat(refused).isGreaterThan(250);
    }
}
