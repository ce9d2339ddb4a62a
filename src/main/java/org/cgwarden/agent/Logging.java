package org.cgwarden.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.rolling.FixedWindowRollingPolicy;
import ch.qos.logback.core.rolling.RollingFileAppender;
import ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy;
import ch.qos.logback.core.spi.ContextAwareBase;
import ch.qos.logback.core.util.FileSize;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.commons.io.IOUtils;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.Refusal;
import org.cgwarden.supervisor.Recorder;
import org.cgwarden.tools.LogOnce;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sets Logback up in code, which starts faster than a file. Nothing is logged until the agent asks for it. */
public final class Logging extends ContextAwareBase implements Configurator {
    private static final int OLD_FILES = 3;
    private static final int MOST_WAITING = 5000;
    private static final int MOST_UNWRITTEN = 1000;
    private static final int RETRY_SECONDS = 5;

    @Override
    public ExecutionStatus configure(LoggerContext loggers) {
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.OFF);
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    /** Starts the log. The result, when run, waits up to a second until everything logged so far is written. */
    public static Runnable start(Settings.Agent settings, boolean toStandardError) {
        LoggerContext loggers = (LoggerContext) LoggerFactory.getILoggerFactory();
        Offloader offloader = new Offloader();
        offloader.targets.add(new LogFile(loggers, settings, offloader.writer)::add);
        if (toStandardError) {
            ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
            console.setTarget("System.err");
            start(loggers, console);
            offloader.targets.add(console::doAppend);
        }
        offloader.start();
        List<String> repairs = new ArrayList<>();
        try {
            RootsDirectory.ofLogs(settings.logDir()).prepare(repairs::add);
        } catch (Refusal unusable) {
            // A full disk must not leave running jobs without an agent, but an unsafe directory is the admin's mistake.
            if (unusable.fault() == Refusal.Fault.REQUEST) {
                throw unusable;
            }
        }
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(offloader);
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.INFO);
        repairs.forEach(LoggerFactory.getLogger(Logging.class)::warn);
        return () -> CompletableFuture.runAsync(() -> {}, offloader.writer)
                .completeOnTimeout(null, 1, TimeUnit.SECONDS)
                .join();
    }

    private static void start(LoggerContext loggers, OutputStreamAppender<ILoggingEvent> appender) {
        LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
        encoder.setLayout(new Line());
        encoder.setCharset(UTF_8);
        appender.setContext(loggers);
        appender.setEncoder(encoder);
        appender.start();
    }

    private static final class Line extends LayoutBase<ILoggingEvent> {
        @Override
        public String doLayout(ILoggingEvent event) {
            String trace =
                    event.getThrowableProxy() == null ? "" : ThrowableProxyUtil.asString(event.getThrowableProxy());
            return event.getInstant().truncatedTo(ChronoUnit.MILLIS) + " " + event.getLevel() + " "
                    + event.getFormattedMessage() + "\n" + trace;
        }
    }

    /** Writes agent.log. Lines that cannot be written wait in memory, because most faults are logged only once. */
    private static final class LogFile {
        private final LoggerContext loggers;
        private final Settings.Agent settings;
        private final Path path;
        private final Executor later;
        private final Queue<ILoggingEvent> unwritten = new ArrayDeque<>();
        private RollingFileAppender<ILoggingEvent> file = new PrivateFile();
        private final LogOnce faults = new LogOnce(LoggerFactory.getLogger(Logging.class));
        private boolean failing;

        LogFile(LoggerContext loggers, Settings.Agent settings, Executor writer) {
            this.loggers = loggers;
            this.settings = settings;
            this.path = settings.logDir().resolve("agent.log");
            this.later = CompletableFuture.delayedExecutor(RETRY_SECONDS, TimeUnit.SECONDS, writer);
        }

        void add(ILoggingEvent event) {
            if (unwritten.size() < (event.getLevel() == Level.INFO ? MOST_UNWRITTEN / 2 : MOST_UNWRITTEN)) {
                unwritten.add(event);
            }
            if (!failing) {
                write();
            }
        }

        private void write() {
            try {
                if (failing || !file.isStarted() || !Files.exists(path)) {
                    reopen();
                }
                for (; !unwritten.isEmpty(); unwritten.remove()) {
                    file.doAppend(unwritten.element());
                    if (!file.isStarted() || file.getOutputStream() == null) {
                        throw Refusal.ofNode("cannot write to " + path + ": mend its disk, or set agent.log-dir");
                    }
                }
                failing = false;
                faults.clearAll();
            } catch (Refusal failed) {
                tellOnce(failed.getMessage());
                failing = true;
                later.execute(this::write);
            }
        }

        private void tellOnce(String fault) {
            faults.warn(fault, "{}", fault);
        }

        private void reopen() {
            IOUtils.closeQuietly(file.getOutputStream());
            RootsDirectory.ofLogs(settings.logDir()).prepare(this::tellOnce);
            file = new PrivateFile();
            file.setFile(path.toString());
            FixedWindowRollingPolicy names = new FixedWindowRollingPolicy();
            names.setContext(loggers);
            names.setParent(file);
            names.setFileNamePattern(path.toString().replaceAll("[%()]", "\\\\$0") + ".%i");
            names.setMaxIndex(OLD_FILES);
            names.start();
            SizeBasedTriggeringPolicy<ILoggingEvent> size = new SizeBasedTriggeringPolicy<>();
            size.setContext(loggers);
            size.setMaxFileSize(new FileSize(settings.logMaxSize().bytes() / (OLD_FILES + 2)));
            size.setCheckIncrement(ch.qos.logback.core.util.Duration.buildByMilliseconds(0));
            file.setRollingPolicy(names);
            file.setTriggeringPolicy(size);
            size.start();
            start(loggers, file);
        }
    }

    /** The log names every user's jobs, so only root reads it. Logback's own stream would hide a failed write. */
    private static final class PrivateFile extends RollingFileAppender<ILoggingEvent> {
        @Override
        public void openFile(String name) throws IOException {
            setOutputStream(Channels.newOutputStream(Files.newByteChannel(
                    Path.of(name),
                    Set.of(StandardOpenOption.CREATE, StandardOpenOption.APPEND, LinkOption.NOFOLLOW_LINKS),
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))));
        }
    }

    /**
     * Keeps a slow disk or a full pipe from blocking the thread that logs. Logback's AsyncAppender would do so too, but
     * keeps a thread even when idle.
     */
    private static final class Offloader extends UnsynchronizedAppenderBase<ILoggingEvent> {
        private final List<Consumer<ILoggingEvent>> targets = new ArrayList<>();
        private final Executor writer = Threads.pool("log", 1);
        private final AtomicInteger waiting = new AtomicInteger();

        @Override
        protected void append(ILoggingEvent event) {
            if (waiting.get() >= MOST_WAITING) {
                return;
            }
            waiting.incrementAndGet();
            CompletableFuture<Void> written = CompletableFuture.runAsync(
                    () -> {
                        waiting.decrementAndGet();
                        targets.forEach(target -> target.accept(event));
                    },
                    writer);
            if (event.getMarkerList() != null
                    && event.getMarkerList().contains(Recorder.AT_ONCE)
                    && waiting.get() < MOST_WAITING / 50) {
                written.completeOnTimeout(null, 100, TimeUnit.MILLISECONDS).join();
            }
        }
    }
}
