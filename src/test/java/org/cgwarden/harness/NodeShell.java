package org.cgwarden.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** This end of the conversation with test-resources/node-shell. */
final class NodeShell implements AutoCloseable {
    static final ObjectMapper JSON = new ObjectMapper(JsonFactory.builder()
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build());

    record Call(int id, String script, CompletableFuture<Integer> pid, CompletableFuture<Result> result) {}

    private final Process process;
    private final Writer requests;
    private final AtomicInteger ids = new AtomicInteger();
    private final Map<Integer, Call> open = new ConcurrentHashMap<>();
    private final Queue<String> noise = new ConcurrentLinkedQueue<>();
    private volatile boolean ended;

    NodeShell(List<String> command, Map<String, String> environment) {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().keySet().removeIf(name -> name.startsWith("CGWARDEN_"));
        builder.environment().putAll(environment);
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        requests = process.outputWriter(UTF_8);
        Thread errors = inBackground(() -> process.errorReader(UTF_8).lines().forEach(noise::add));
        inBackground(() -> {
            try {
                process.inputReader(UTF_8).lines().forEach(this::receive);
            } finally {
                Uninterruptibles.joinUninterruptibly(errors, Duration.ofSeconds(5));
                ended = true;
                open.values().forEach(this::abandon);
            }
        });
    }

    Call start(String script, String stdin, Map<String, String> environment) {
        return send(script, Map.of("script", script, "stdin", stdin, "env", environment));
    }

    Call peek(Call running) {
        return send(running.script(), Map.of("peek", running.id()));
    }

    /** Ends the node, and waits until its wrapper has cleaned up. */
    @Override
    public void close() {
        try {
            requests.close();
        } catch (IOException e) {
            noise.add(e.toString());
        }
        if (!hasExited()) {
            process.destroy();
            throw new AssertionError("the node had to be stopped by a signal (exited: " + hasExited() + "): " + noise);
        }
    }

    private boolean hasExited() {
        return process.onExit()
                .thenApply(exited -> true)
                .completeOnTimeout(false, 90, TimeUnit.SECONDS)
                .join();
    }

    private synchronized Call send(String script, Map<String, Object> fields) {
        Call call = new Call(ids.incrementAndGet(), script, new CompletableFuture<>(), new CompletableFuture<>());
        open.put(call.id(), call);
        Map<String, Object> request = new HashMap<>(fields);
        request.put("id", call.id());
        try {
            requests.write(JSON.writeValueAsString(request) + "\n");
            requests.flush();
        } catch (IOException e) {
            noise.add(e.toString());
        }
        if (ended) {
            abandon(call);
        }
        return call;
    }

    private void receive(String line) {
        JsonNode answer;
        try {
            answer = JSON.readTree(line);
        } catch (IOException e) {
            noise.add(line);
            return;
        }
        Call call = open.get(answer.path("id").asInt());
        if (call == null) {
            noise.add(line);
        } else if (answer.has("pid")) {
            call.pid().complete(answer.path("pid").asInt());
        } else {
            open.remove(call.id());
            String out = answer.path("out").asText();
            String err = answer.path("err").asText();
            call.result()
                    .complete(new Result(call.script(), answer.path("status").asInt(), out, err));
        }
    }

    private void abandon(Call call) {
        AssertionError gone = new AssertionError("the node has ended:\n" + String.join("\n", noise));
        call.pid().completeExceptionally(gone);
        call.result().completeExceptionally(gone);
    }

    private static Thread inBackground(Runnable work) {
        Thread thread = new Thread(work, "node-shell");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
