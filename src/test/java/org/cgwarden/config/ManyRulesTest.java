package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.policy.Rule;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rules that are added one by one keep their order and their lines, whatever stands between them. */
class ManyRulesTest {
    @TempDir
    Path dir;

    @Test
    void rulesKeepTheirOrderAroundIncludesAndOtherStatements() {
        Settings settings = new ConfigDir(dir)
                .with("more.conf", "rules += { name = c }, rules += { name = d }")
                .with("conf.d/last.conf", "{ rules += { name = g }\n rules += ${vars.h} }")
                .with("conf.d/later.conf", "rules += { name = i }, rules = ${?rules} [ { name = j } ]")
                .with("conf.d/latest.conf", "rules += { name = k, maximum = ${vars.small}, maximum.pids = 9 }")
                .with("conf.d/vars.conf", "vars.small { memory = 1G }")
                .load("""
                        rules += { name = dropped }
                        rules = []
                        rules += { name = a }
                        vars.h { name = h } # include rules
                        "rules" += { name = b }
                        include "more.conf"
                        rules += { name = e }
                        rules += ${?vars.absent}
                        rules = [ { name = first } ] ${?rules}
                        rules += { name = f }
                        """);

        assertThat(settings.policy().rules())
                .extracting(rule -> rule.name() + " " + rule.place().line())
                .containsExactly(
                        "first 9", "a 3", "b 5", "c 1", "d 1", "e 7", "f 10", "g 1", "h 4", "i 1", "j 1", "k 1");
    }

    @Test
    void everyFileOfAFullFolderMayAddRules() {
        ConfigDir config = new ConfigDir(dir);
        IntStream.range(0, 256)
                .forEach(n -> config.with(
                        "conf.d/%03d.conf".formatted(n),
                        "rules += { name = r%d }\n".formatted(n).repeat(20)));

        assertThat(config.load("").policy().rules())
                .hasSize(5120)
                .last()
                .extracting(Rule::name)
                .isEqualTo("r255");
    }

    @Test
    void aLongListMayBeWrittenLineByLine() {
        String text =
                IntStream.range(0, 300).mapToObj(n -> "access.trusted += u" + n).collect(Collectors.joining("\n"));

        assertThat(new ConfigDir(dir).load(text).access().trusted()).hasSize(300);
    }

    @Test
    void aMistakeInEachOfManyRulesIsNamed() {
        assertThat(new ConfigDir(dir).errors("rules += { maximum.memroy = 1G }\n".repeat(3000)))
                .hasSize(3000)
                .allMatch(error -> error.endsWith("did you mean \"memory\"?"));
    }
}
