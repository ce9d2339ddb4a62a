package org.cgwarden.scheduler.gridengine;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.model.Refusal;
import org.cgwarden.scheduler.Client;
import org.jspecify.annotations.Nullable;

/**
 * One round of questions to the master. After a failure the round asks no more, so a hook waits for one timeout at
 * most.
 */
final class GridEngineMaster {
    private final Client.Runner runner;
    private final @Nullable Path binDir;
    private final Map<String, String> cluster;
    private @Nullable String failure;

    GridEngineMaster(Client.Runner runner, @Nullable Path binDir, Map<String, String> cluster) {
        this.runner = runner;
        this.binDir = binDir;
        this.cluster = Map.copyOf(cluster);
    }

    /** The variables that say which cluster is meant. */
    Map<String, String> cluster() {
        return cluster;
    }

    Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    Optional<String> ask(String program, String... arguments) {
        return askUnless(List.of(), program, arguments);
    }

    /** As {@link #ask}, but a failure is a refusal. */
    String demand(String program, String... arguments) {
        return ask(program, arguments).orElseThrow(() -> Refusal.ofNode(String.valueOf(failure)));
    }

    /** As {@link #ask}, but a failure whose text holds an {@code absent} phrase means "no such thing", and gives "". */
    Optional<String> askUnless(List<String> absent, String program, String... arguments) {
        if (failure != null) {
            return Optional.empty();
        }
        try {
            Client.Reply reply = runner.run(Lists.asList(Client.locate(binDir, program), arguments), cluster);
            return reply.status() != 0 && absent.stream().anyMatch(reply.output()::contains)
                    ? Optional.of("")
                    : Optional.of(reply.succeeded().output());
        } catch (Refusal e) {
            failure = String.valueOf(e.getMessage());
            return Optional.empty();
        }
    }

    /** The "key value" lines of qconf, as objects that each begin with the key {@code first}. */
    static List<Map<String, String>> objects(String text, String first) {
        List<Map<String, String>> objects = new ArrayList<>();
        for (String line : text.replaceAll("\\\\\\R", " ").lines().toList()) {
            List<String> pair = Splitter.onPattern("\\s+").limit(2).splitToList(line.strip());
            if (objects.isEmpty() || pair.get(0).equals(first)) {
                objects.add(new HashMap<>());
            }
            objects.get(objects.size() - 1).put(pair.get(0), pair.size() == 2 ? pair.get(1) : "");
        }
        return objects;
    }

    static Map<String, String> object(String text) {
        Map<String, String> all = new HashMap<>();
        objects(text, "").forEach(all::putAll);
        return all;
    }
}
