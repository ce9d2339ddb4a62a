package org.cgwarden.cli.admin;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/**
 * What {@code check} found.
 *
 * @param read the files that were read, in order; none if there are errors
 * @param ignored what else lies in conf.d
 * @param skipped what the configuration was not compared with
 * @param host null if the host was not checked
 */
record CheckReport(
        Path file,
        List<Path> read,
        List<Path> ignored,
        List<String> errors,
        List<String> warnings,
        List<String> skipped,
        HostCheck.@Nullable Findings host) {
    /** The first thing that would stop the agent. */
    Optional<String> fault() {
        if (!errors.isEmpty()) {
            return Optional.of(Text.count(errors.size(), "error") + " in the configuration, first " + errors.get(0));
        }
        return capabilities().stream()
                .filter(Capability::stopsTheAgent)
                .findFirst()
                .map(missing -> missing.kind().key() + ": " + missing.detail() + ": " + missing.remedy());
    }

    List<String> lines() {
        List<String> lines = new ArrayList<>();
        String verdict = !errors.isEmpty()
                ? Text.count(errors.size(), "error")
                : builtIn() ? "absent, so the built-in defaults apply" : "valid";
        lines.add("Configuration " + file + ": " + verdict);
        read.stream()
                .filter(each -> !each.equals(file) || read.size() > 1)
                .forEach(each -> lines.add("  read     " + each));
        ignored.forEach(each -> lines.add("  ignored  " + each + ": only files named *.conf are read"));
        errors.forEach(error -> lines.add("  error    " + error));
        warnings.forEach(warning -> lines.add("  warning  " + warning));
        if (!skipped.isEmpty()) {
            lines.add("  skipped  the checks of " + String.join(", ", skipped));
        }
        if (host != null) {
            lines.add("Host, with cgroup " + host.layout() + ":");
        }
        for (Capability each : capabilities()) {
            lines.add("  " + Strings.padEnd(each.state().word(), 9, ' ')
                    + Strings.padEnd(each.kind().key(), 13, ' ') + each.detail());
            if (each.remedy() != null) {
                lines.add(Strings.padStart("remedy  ", 24, ' ') + each.remedy());
            }
        }
        return Lists.transform(lines, Text::printable);
    }

    String json() {
        ObjectNode root = JsonNodeFactory.instance.objectNode().put("ok", fault().isEmpty());
        ObjectNode configuration =
                root.putObject("configuration").put("file", file.toString()).put("built_in", builtIn());
        read.stream().map(Path::toString).forEach(configuration.putArray("files")::add);
        ignored.stream().map(Path::toString).forEach(configuration.putArray("ignored_files")::add);
        errors.forEach(configuration.putArray("errors")::add);
        warnings.forEach(configuration.putArray("warnings")::add);
        skipped.forEach(root.putArray("skipped")::add);
        root.put("cgroup_layout", host == null ? null : host.layout());
        if (host == null) {
            root.putNull("host");
        }
        for (Capability each : capabilities()) {
            root.withObjectProperty("host")
                    .putObject(each.kind().key())
                    .put("state", each.state().word())
                    .put("required", each.kind().required)
                    .put("detail", each.detail())
                    .put("remedy", each.remedy());
        }
        return root.toString();
    }

    private boolean builtIn() {
        return read.isEmpty() && errors.isEmpty();
    }

    private List<Capability> capabilities() {
        return host == null ? List.of() : host.capabilities();
    }
}
