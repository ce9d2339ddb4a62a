package org.cgwarden.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.Appender;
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
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.Refusal;
import org.cgwarden.supervisor.Recorder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sets Logback up in code, which starts faster than a file. Nothing is logged until the agent asks for it. */
public final class Logging extends ContextAwareBase implements Configurator {
    private static final int OLD_FILES = 3;
    private static final int MOST_WAITING = 5000;

    @Override
    public ExecutionStatus configure(LoggerContext loggers) {
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.OFF);
        return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
    }

    /** Returns what waits, for a short time, until all that was logged is written. */
    public static Runnable start(Settings.Agent settings, boolean toStandardError) {
        LoggerContext loggers = (LoggerContext) LoggerFactory.getILoggerFactory();
        Offloader offloader = new Offloader();
        if (toStandardError) {
            ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
            console.setTarget("System.err");
            offloader.targets.add(started(loggers, console));
        }
        offloader.start();
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(offloader);
        loggers.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(Level.INFO);
        try {
            RootsDirectory.ofLogs(settings.logDir()).prepare(loggers.getLogger(Logging.class)::warn);
            offloader.targets.add(0, started(loggers, file(loggers, settings)));
        } catch (Refusal unusable) {
            // A full disk must not leave running jobs without an agent, but an unsafe directory is the admin's mistake.
            if (unusable.fault() == Refusal.Fault.REQUEST) {
                throw unusable;
            }
            loggers.getLogger(Logging.class).error("{}", unusable.getMessage());
        }
        return () -> CompletableFuture.runAsync(() -> {}, offloader.writer)
                .completeOnTimeout(null, 1, TimeUnit.SECONDS)
                .join();
    }

    private static RollingFileAppender<ILoggingEvent> file(LoggerContext loggers, Settings.Agent settings) {
        RollingFileAppender<ILoggingEvent> file = new PrivateFile();
        file.setContext(loggers);
        String name = settings.logDir().resolve("agent.log").toString();
        file.setFile(name);
        FixedWindowRollingPolicy names = new FixedWindowRollingPolicy();
        names.setContext(loggers);
        names.setParent(file);
        names.setFileNamePattern(name.replaceAll("[%()]", "\\\\$0") + ".%i");
        names.setMaxIndex(OLD_FILES);
        names.start();
        SizeBasedTriggeringPolicy<ILoggingEvent> size = new SizeBasedTriggeringPolicy<>();
        size.setContext(loggers);
        size.setMaxFileSize(new FileSize(settings.logMaxSize().bytes() / (OLD_FILES + 2)));
        size.setCheckIncrement(ch.qos.logback.core.util.Duration.buildByMilliseconds(0));
        file.setRollingPolicy(names);
        file.setTriggeringPolicy(size);
        size.start();
        return file;
    }

    private static Appender<ILoggingEvent> started(
            LoggerContext loggers, OutputStreamAppender<ILoggingEvent> appender) {
        LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
        encoder.setLayout(new Line());
        encoder.setCharset(UTF_8);
        appender.setContext(loggers);
        appender.setName(appender.getClass().getSimpleName());
        appender.setEncoder(encoder);
        appender.start();
        return appender;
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

    /** The log names every user's jobs, so only root reads it. */
    private static final class PrivateFile extends RollingFileAppender<ILoggingEvent> {
        @Override
        public void openFile(String name) throws IOException {
            Path path = Path.of(name);
            if (Files.isSymbolicLink(path)) {
                Files.delete(path);
            }
            if (!Files.exists(path)) {
                Files.createFile(
                        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            }
            super.openFile(name);
        }
    }

    /** Keeps a slow disk or a full pipe from stopping the thread that logs. Logback's own would keep a thread. */
    private static final class Offloader extends UnsynchronizedAppenderBase<ILoggingEvent> {
        private final List<Appender<ILoggingEvent>> targets = new java.util.concurrent.CopyOnWriteArrayList<>();
        private final Executor writer = Threads.pool("log", 1);
        private final AtomicInteger waiting = new AtomicInteger();

        @Override
        protected void append(ILoggingEvent event) {
            if (waiting.get() >= MOST_WAITING) {
                return;
            }
            waiting.incrementAndGet();
            event.getFormattedMessage();
            CompletableFuture<Void> written = CompletableFuture.runAsync(
                    () -> {
                        waiting.decrementAndGet();
                        targets.forEach(target -> target.doAppend(event));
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
