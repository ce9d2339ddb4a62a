package org.cgwarden.simulation;

import com.google.common.base.Throwables;
import com.google.common.collect.Comparators;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.supervisor.Requests;
import org.jspecify.annotations.Nullable;

/** Carries launchers' requests to whichever agent runs. Answers come late or are lost, and requests are then resent. */
final class ModelSocket {
    private static final Span PATIENCE = Span.seconds(10);

    private final World world;
    private final Set<Call<?>> pending = new LinkedHashSet<>();
    private final double losses;
    private @Nullable ModelAgent agent;

    ModelSocket(World world) {
        this.world = world;
        losses = world.rate(0.15);
    }

    /** What the agent does for a request. */
    interface Serving<T> {
        CompletableFuture<T> serve(Requests requests, Call<T> call);
    }

    /** One request, from its first sending until it is answered or given up. */
    final class Call<T> {
        final Span firstSent = world.now();
        Span gaveUpAt = Span.UNLIMITED;
        private final String name;
        private final Serving<T> serving;
        private final Consumer<T> answered;
        private final Runnable unanswered;

        Call(String name, Serving<T> serving, Consumer<T> answered, Runnable unanswered) {
            this.name = name;
            this.serving = serving;
            this.answered = answered;
            this.unanswered = unanswered;
        }

        boolean isWaiting() {
            return pending.contains(this);
        }

        private void send() {
            ModelAgent to = agent;
            if (to == null || !isWaiting()) {
                return;
            }
            Span delay = world.faulty(losses) ? world.millis(100, 6000) : world.millis(0, 2);
            world.inAgent(delay, () -> {
                world.note("%s is served", name);
                CompletableFuture.completedFuture(to.requests)
                        .thenCompose(requests -> serving.serve(requests, this))
                        .whenComplete((answer, failure) -> {
                            if (to.equals(agent)) {
                                to.noteOverdueSaves();
                                world.after(world.millis(0, 1), () -> receive(answer, failure));
                            }
                        });
            });
        }

        private void receive(T answer, @Nullable Throwable failure) {
            Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
            world.check(
                    cause == null || cause instanceof Refusal || cause instanceof SystemError,
                    "no bug",
                    () -> Throwables.getStackTraceAsString(cause));
            if (world.faulty(losses)) {
                world.note("the answer to %s is lost", name);
                send();
            } else if (pending.remove(this)) {
                world.note("%s is %s", name, cause == null ? "answered" : "refused: " + cause.getMessage());
                if (cause == null) {
                    answered.accept(answer);
                } else {
                    unanswered.run();
                }
            }
        }

        private void loseHeart() {
            Span silence = world.now().minus(Comparators.max(firstSent, world.silentSince));
            if (isWaiting() && PATIENCE.exceeds(silence)) {
                world.after(PATIENCE.minus(silence), this::loseHeart);
            } else if (pending.remove(this)) {
                world.note("%s is given up", name);
                gaveUpAt = world.now();
                unanswered.run();
            }
        }
    }

    /** {@code unanswered} is for a refusal too. */
    <T> void ask(String name, Serving<T> serving, Consumer<T> answered, Runnable unanswered) {
        Call<T> call = new Call<>(name, serving, answered, unanswered);
        pending.add(call);
        call.send();
        world.after(PATIENCE, call::loseHeart);
    }

    void listen(@Nullable ModelAgent next) {
        agent = next;
        List.copyOf(pending).forEach(Call::send);
    }

    void reboot() {
        pending.clear();
    }

    List<String> unanswered() {
        return pending.stream().map(call -> call.name).toList();
    }
}
