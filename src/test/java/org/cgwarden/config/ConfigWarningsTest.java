package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.cgwarden.model.Size;
import org.cgwarden.policy.Rule;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What loads, but is hardly meant. */
class ConfigWarningsTest {
    private static final String FIRST = "rules += { name = a, match.queue = a }\n";

    @TempDir
    Path dir;

    @ParameterizedTest
    @ValueSource(strings = {"rules = [{ name = b }]", "rules = []", "{ \"rules\": [{}] }", "mode = audit, rules=[{}]"})
    void aLaterListDropsTheEarlierRulesWhereverItStands(String later) {
        String drops = ": rules = drops the earlier rules, from cgwarden.conf:1 on";
        ConfigDir config = new ConfigDir(dir).with("more.conf", "# rules += {}\n" + later);

        assertThat(config.warnings("include \"more.conf\"\n" + FIRST)).noneMatch(line -> line.contains("drops"));
        assertThat(config.warnings(FIRST + "include \"more.conf\""))
                .singleElement()
                .asString()
                .startsWith("more.conf:2" + drops);
        assertThat(config.with("conf.d/b.conf", later).warnings(FIRST))
                .singleElement()
                .asString()
                .startsWith("conf.d/b.conf:1" + drops);
    }

    @Test
    void aListAlsoDropsTheRulesOfItsOwnFileAndOfThoseThatItIncluded() {
        ConfigDir config = new ConfigDir(dir).with("more.conf", FIRST);

        assertThat(config.warnings("\uFEFF" + FIRST.replace("\n", "\r\n") + "rules = [{}]"))
                .singleElement()
                .asString()
                .startsWith("cgwarden.conf:2: rules = drops");
        assertThat(config.warnings("include \"more.conf\"\nrules = [{}]"))
                .singleElement()
                .asString()
                .contains("from more.conf:1 on");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "rules += { name = b }; a b",
                "rules = ${rules} [{ name = b }]; a b",
                "rules = [ { name = b, continue = true } ] ${?rules}; b a",
                "rules = null, rules = [{ name = b }]; b",
                "vars { rules = [] }, vars.rules = [1], vars.a = \"rules = []\"; a"
            })
    void keepingTheEarlierRulesOrTakingThemBackIsMeant(String later, String names) {
        ConfigDir config = new ConfigDir(dir).with("conf.d/b.conf", later);

        assertThat(config.warnings(FIRST)).isEmpty();
        assertThat(config.load(FIRST).policy().rules()).extracting(Rule::name).containsExactly(names.split(" "));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "rules += { match.queue = \"q[1-3]\" }; only * stands for other text",
                "rules += { match.queue = [a, \"gpu?\"] }; \"gpu?\" will hardly match",
                "rules += { match.user = \"ada|bob\" }; only * stands for other text",
                "rules += { match.node = \"n0?\" }; only * stands for other text",
                "rules += { match.queue = short long }; taken for one name",
                "rules += { match.node = n1.example.org }; leave the domain out",
                "memory.reserved = 99.9%; get only 0.1% of the memory"
            })
    void aDoubtfulValueIsNamedWithItsLine(String line, String warning) {
        assertThat(new ConfigDir(dir).warnings("\n" + line))
                .singleElement()
                .asString()
                .startsWith("cgwarden.conf:2: ")
                .contains(warning);
    }

    @Test
    void usualValuesAreNotDoubted() {
        assertThat(new ConfigDir(dir).warnings("""
                memory.reserved = 50%, agent.node-name = n1.example.org
                rules += { match { queue = "gpu.*", group = domain users, node = "n[1-3].example.org" } }
                """)).isEmpty();
    }

    @Test
    void tooMuchReservedMemoryIsNamedWithItsLine() {
        Settings.Memory memory =
                new ConfigDir(dir).load("\nmemory.reserved = 900G").memory();

        assertThat(memory.objection(Size.parse("64G")).orElseThrow())
                .startsWith("cgwarden.conf:2: memory.reserved of 900 GiB leaves nothing");
        assertThat(memory.doubt(Size.parse("1T")).orElseThrow()).contains("is most of this node's 1 TiB");
        assertThat(memory.doubt(Size.parse("2T"))).isEmpty();
    }

    @Test
    void whatLiesUnreadInTheFolderIsListed() {
        ConfigDir config =
                new ConfigDir(dir).with("cgwarden.conf", "include \"./conf.d/a.inc\"\ninclude \"conf.d/used/a.conf\"");
        for (String name : new String[] {"a.conf", "a.inc", "50-bob.cfg", ".keep", "used/a.conf", "unused/a.conf"}) {
            config.with("conf.d/" + name, "");
        }

        assertThat(SettingsLoader.ignored(SettingsLoader.load(config.file())))
                .containsExactly(dir.resolve("conf.d/50-bob.cfg"), dir.resolve("conf.d/unused"));
    }

    @ParameterizedTest
    @CsvSource({
        "agent.state-dir, /s",
        "agent.log-dir, /l",
        "agent.log-max-size, 1M",
        "agent.cgroup-parent, /b",
        "agent.node-name, n",
        "agent.role, login",
        "history.max-size, 1M",
        "history.archive-dir, /a",
        "metrics.listen, \"h:1\"",
        "history.database, { url = \"jdbc:postgresql:x\" }"
    })
    void eachKeyThatNeedsARestartIsNamed(String key, String value) {
        Settings next =
                new ConfigDir(dir).load("history.syslog = off, agent.abandon-after = 1s\n" + key + " = " + value);

        assertThat(Settings.builtIn().restartKeysChangedIn(next)).containsExactly(key);
    }
}
