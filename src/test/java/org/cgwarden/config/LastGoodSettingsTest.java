package org.cgwarden.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LastGoodSettingsTest {
    @TempDir
    Path dir;

    private ConfigDir config;
    private Path snapshot;
    private LastGoodSettings lastGood;
    private Settings good;

    @BeforeEach
    void saveAGoodConfiguration() {
        config = new ConfigDir(dir.resolve("etc"))
                .with("rules.conf", "# é \"\\\nrules += { name = a, defaults.pids = ${n} }");
        good = config.load("n = 5\ninclude \"rules.conf\"");
        snapshot = dir.resolve("state/last-good.json");
        lastGood = new LastGoodSettings(snapshot);
        lastGood.save(SettingsLoader.load(config.file()));
    }

    @Test
    void outlivesTheFilesWithEveryOrigin() throws IOException {
        config.with("cgwarden.conf", "{{{");
        Files.delete(config.path().resolve("rules.conf"));

        assertThat(lastGood.load(config.file())).contains(good);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(snapshot)))
                .isEqualTo("rw-------");
    }

    @Test
    void standsInOnlyForItsOwnFile() {
        assertThat(lastGood.load(new ConfigFile(dir.resolve("other.conf"), true)))
                .isEmpty();
    }

    @Test
    void remembersThatThereWasNoFile() {
        ConfigFile absent = new ConfigFile(dir.resolve("absent.conf"), false);
        lastGood.save(SettingsLoader.load(absent));

        assertThat(lastGood.load(absent)).contains(Settings.builtIn());
    }

    @Test
    void ignoresACopyThatIsDamagedOrOfAnotherFormat() throws IOException {
        String json = Files.readString(snapshot);
        for (String bad :
                List.of("", json.substring(0, json.length() / 2), json.replace("\"format\":1", "\"format\":2"))) {
            Files.writeString(snapshot, bad);

            assertThat(lastGood.load(config.file())).isEmpty();
        }
    }

    @Test
    void ignoresACopyThatOthersCouldHaveWritten() throws IOException {
        Path other = Files.move(snapshot, dir.resolve("other"));
        Files.createSymbolicLink(snapshot, other);
        assertThat(lastGood.load(config.file())).isEmpty();

        Files.delete(snapshot);
        Files.createLink(snapshot, other);
        assertThat(lastGood.load(config.file())).isEmpty();

        Files.delete(other);
        assertThat(lastGood.load(config.file())).contains(good);
        Files.setPosixFilePermissions(snapshot.getParent(), PosixFilePermissions.fromString("rwxrwxr-x"));
        assertThat(lastGood.load(config.file())).isEmpty();
    }
}
