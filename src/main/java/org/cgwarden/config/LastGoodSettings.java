package org.cgwarden.config;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigSyntax;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Inode;
import org.cgwarden.tools.AtomicFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A copy of the last configuration that loaded, so that a restarted agent can take over its jobs even after a bad edit.
 */
public final class LastGoodSettings {
    private static final Logger LOG = LoggerFactory.getLogger(LastGoodSettings.class);

    private final Path snapshotFile;

    public LastGoodSettings(Path snapshotFile) {
        this.snapshotFile = snapshotFile.toAbsolutePath();
    }

    /** Replaces the copy in one step. Only its owner can read it. */
    public void save(Loaded loaded) {
        try {
            Files.createDirectories(snapshotFile.resolveSibling(""));
            AtomicFile.replaceDurably(snapshotFile, loaded.snapshot());
        } catch (IOException e) {
            throw Refusal.ofNode(
                    "cannot save " + snapshotFile + ": " + FileFaults.cause(e) + ": make its directory writable", e);
        }
    }

    /** Empty unless a usable copy exists and was made from the same path. */
    public Optional<Settings> load(ConfigFile file) {
        try {
            // Where others can rename files, they could swap the one that was checked for their own.
            Inode directory = Inode.of(snapshotFile.resolveSibling("").toRealPath());
            if (!Inode.of(snapshotFile).isGuardedFile() || !(directory.isGuarded() || directory.isSticky())) {
                throw new IOException("others than root could have written it");
            }
            Config snapshot = ConfigFactory.parseString(
                    Files.readString(snapshotFile),
                    ConfigParseOptions.defaults().setSyntax(ConfigSyntax.JSON));
            if (snapshot.getInt("format") != Loaded.SNAPSHOT_FORMAT
                    || !snapshot.getString("path").equals(file.path().toString())) {
                return Optional.empty();
            }
            Map<String, Object> texts = snapshot.getObject("files").unwrapped();
            if (texts.isEmpty()) {
                return Optional.of(Settings.builtIn());
            }
            return Optional.of(
                    SettingsLoader.readUntried(file, new Copy(texts)).orRefuse().settings());
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException | ConfigException | Refusal e) {
            LOG.warn("cannot use {}: {}", snapshotFile, Text.printable(String.valueOf(e.getMessage())));
            return Optional.empty();
        }
    }

    private record Copy(Map<String, Object> texts) implements Sources.Reader {
        @Override
        public String read(Path file) throws IOException {
            if (texts.get(file.toString()) instanceof String text) {
                return text;
            }
            throw new NoSuchFileException(file.toString());
        }

        @Override
        public List<Path> list(Path directory, Path main) {
            return texts.keySet().stream()
                    .map(Path::of)
                    .filter(file -> directory.equals(file.getParent()))
                    .toList();
        }
    }
}
