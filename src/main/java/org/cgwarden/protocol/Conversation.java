package org.cgwarden.protocol;

import com.google.common.base.Suppliers;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.cgroup.SpawnTarget;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Account;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.RequestId;
import org.jspecify.annotations.Nullable;

/** One request and its answer. A connection carries only one request, which is served on a worker. */
public final class Conversation implements Launcher, AutoCloseable {
    /** How long a launcher may take to read its answer, or to send the variables that the agent asks for. */
    private static final Span PATIENCE = Span.seconds(10);

    private final UnixSocket socket;
    private final UnixSocket.Peer peer;
    private final Request request;
    private final Supplier<Boolean> trusted;
    private final Answer answer;
    private @Nullable PinnedProcess process;
    private @Nullable Frame last;

    Conversation(UnixSocket socket, UnixSocket.Peer peer, Request request, Predicate<Uid> trust) {
        this.socket = socket;
        this.peer = peer;
        this.request = request;
        trusted = Suppliers.memoize(() -> trust.test(peer.uid()));
        answer = new Answer(socket, PATIENCE);
    }

    public Request request() {
        return request;
    }

    /** Asks the launcher to start another agent if this one dies while its command runs. */
    public void askToWatchAgent() {
        answer.add(Frame.WATCH_AGENT);
    }

    void finish(int status) {
        answer.send(
                last != null && status == Status.OK ? last : Frame.of(Frame.EXIT, List.of(Integer.toString(status))));
    }

    @Override
    public Uid uid() {
        return peer.uid();
    }

    @Override
    public boolean isTrusted() {
        return trusted.get();
    }

    @Override
    public Map<String, String> environment(Collection<String> names) {
        return environmentLater(names).get();
    }

    @Override
    public Supplier<Map<String, String>> environmentLater(Collection<String> names) {
        answer.send(Frame.of(Frame.GET_VARIABLES, names));
        return () -> readEnvironment(names);
    }

    private Map<String, String> readEnvironment(Collection<String> names) {
        FrameReader reader = new FrameReader(Frame.VALUES);
        long start = System.nanoTime();
        Optional<Frame> values = Optional.empty();
        while (values.isEmpty()) {
            Span left = PATIENCE.minus(new Span(System.nanoTime() - start));
            if (left.nanos() == 0 || !socket.fd().await(Fd.READABLE, left)) {
                throw Refusal.ofRequest("the launcher did not answer for " + PATIENCE + ": try again");
            }
            values = reader.readFrom(socket);
        }
        Map<String, String> found = new HashMap<>();
        for (String pair : values.get().fields()) {
            int equals = pair.indexOf('=');
            if (equals > 0 && names.contains(pair.substring(0, equals))) {
                found.put(pair.substring(0, equals), pair.substring(equals + 1));
            }
        }
        return found;
    }

    @Override
    public boolean onTerminal() {
        return request.has('t');
    }

    @Override
    public int columns() {
        return request.columns();
    }

    @Override
    public PrintWriter out() {
        return answer.stream(Frame.OUT);
    }

    @Override
    public PrintWriter err() {
        return answer.stream(Frame.ERR);
    }

    @Override
    public RequestId requestId() {
        return request.id();
    }

    @Override
    public boolean isWaiting() {
        return socket.isPeerConnected();
    }

    @Override
    public @Nullable Pid pid() {
        return peer.pid();
    }

    @Override
    public PinnedProcess process() {
        if (process == null) {
            Pid pid = pid();
            if (pid == null) {
                throw Refusal.ofRequest("the caller is outside the agent's pid namespace: run both in the same one");
            }
            PinnedProcess pinned = PinnedProcess.of(pid).orElseThrow(() -> PinnedProcess.missing(pid));
            // The kernel gave the id that the caller had when it connected. If it is still connected, the id is still
            // its own.
            if (!isWaiting()) {
                pinned.close();
                throw PinnedProcess.missing(pid);
            }
            process = pinned;
        }
        return process;
    }

    @Override
    public boolean hasCommand() {
        return request.has('c');
    }

    @Override
    public Span waitingSince() {
        return request.has('r') ? request.askedAt() : Span.UNLIMITED;
    }

    @Override
    public void offer(SpawnTarget spawnTarget) {
        if (spawnTarget.birthplace() != null) {
            answer.add(Frame.BIRTHPLACE, spawnTarget.birthplace().toString());
        }
        spawnTarget.taskFiles().forEach(file -> answer.add(Frame.TASK_FILE, file.toString()));
    }

    @Override
    public boolean canSkipJoin() {
        return request.has('b');
    }

    @Override
    public void waiveJoin(Path gate) {
        answer.add(Frame.JOIN_WAIVED, gate.toString());
    }

    @Override
    public void spawn(CommandHandle handle) {
        last = Frame.of(Frame.SPAWN, List.of(handle.toString()));
    }

    @Override
    public void setVariable(String name, String value) {
        answer.add(Frame.SET_VARIABLE, name, value);
    }

    @Override
    public void becomeUser(Account account) {
        Stream<Object> ids = Stream.concat(Stream.of(account.uid(), account.gid()), account.gids().stream());
        answer.add(Frame.USER, ids.map(Object::toString).toArray(String[]::new));
    }

    @Override
    public void proceed() {
        last = Frame.of(Frame.PROCEED, List.of());
    }

    @Override
    public void close() {
        if (process != null) {
            process.close();
        }
    }
}
