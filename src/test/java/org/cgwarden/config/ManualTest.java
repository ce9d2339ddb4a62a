package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.harness.Manual;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ManualTest {
    private static final Path SAMPLE = Path.of("conf/cgwarden.conf");

    @TempDir
    Path dir;

    @Test
    void theSampleSetsNothingThatCouldOverrideAnAddedLine() {
        Settings sample = SettingsLoader.load(new ConfigFile(SAMPLE, true)).settings();

        assertThat(sample).isEqualTo(Settings.builtIn());
    }

    @Test
    void theSamplesLinesAreTheDefaultsApartFromItsSuggestions() throws IOException {
        String text = Files.readString(SAMPLE).replaceAll("(?m)^( *)# (?=[a-z-]+ +\\+?=|  |}|])", "$1");

        Settings sample = new ConfigDir(dir).load(text);
        Settings builtIn = Settings.builtIn();

        assertThat(sample.policy().rules()).hasSize(1);
        assertThat(sample.policy().mode()).isEqualTo(builtIn.policy().mode());
        assertThat(sample)
                .usingRecursiveComparison()
                .ignoringFieldsMatchingRegexes(
                        "policy",
                        "metrics",
                        ".*(cgroupParent|nodeName|archiveDir|onKill|onStuck|onIdle|[bB]inDir)",
                        ".*(envDir|memoryLimitPer|threadsPerProcess)")
                .isEqualTo(builtIn);
    }

    @Test
    void everyExampleInTheManualLoadsAndPassesLint() {
        List<String> examples = Manual.pages().stream()
                .flatMap(page -> Manual.examples(page, "hocon").stream())
                .toList();
        ConfigDir config = new ConfigDir(dir).with("node.conf", "");

        assertThat(examples)
                .hasSizeGreaterThan(10)
                .allSatisfy(
                        text -> assertThat(config.load(text).policy().lint()).isEmpty());
    }

    @Test
    void theManualNamesOnlySettingsThatExist() {
        List<String> named = Manual.pages().stream()
                .flatMap(page -> Pattern.compile("\\*((?!cgwarden|match\\.)[a-z]+(?:\\.[a-z-]+)+)\\*")
                        .matcher(Manual.text(page))
                        .results())
                .map(match -> match.group(1))
                .toList();

        assertThat(named).hasSizeGreaterThan(30).isSubsetOf(knownPaths());
    }

    private List<String> knownPaths() {
        Section root = new Section("", ConfigFactory.parseString("rules = [{}]").root(), new Problems(dir));
        SettingsSchema.read(root, names -> {});
        return root.knownPaths().toList();
    }

    @Test
    void theManualHasAnEntryForEveryKey() {
        List<String> paths = knownPaths();
        String entries = Manual.text("cgwarden.conf.5")
                .lines()
                .filter(line -> line.endsWith("::"))
                .collect(Collectors.joining("\n"));

        assertThat(paths)
                .filteredOn(path -> paths.stream().noneMatch(other -> other.startsWith(path + ".")))
                .map(path -> path.replaceFirst("^(rules\\.)?(defaults\\.|maximum\\.)?", ""))
                .hasSizeGreaterThan(30)
                .allSatisfy(key -> assertThat(entries).contains("*" + key + "*"));
    }
}
