package org.cgwarden.report;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import java.util.Objects;
import java.util.Optional;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.report.Advice.Piece;
import org.cgwarden.report.layout.Chart;
import org.jspecify.annotations.Nullable;

/** Says why a job reached its memory limit, if the record shows why, and what the job's owner can do. */
record AfterMemoryKill(JobRecord job) {
    /** Steady growth counts as a leak only after this long, because many programs grow while they load their input. */
    private static final Span SHORTEST_LEAK = Span.seconds(600);

    /** {@code remedy} is what to do instead of asking for more. */
    private record Cause(@Nullable String finding, String remedy) {}

    /** The cause in words, or null if the evidence is weak. */
    @Nullable
    String finding() {
        return cause().map(Cause::finding).orElse(null);
    }

    /** Nobody knows how much the job would have taken, so the advice is to try twice its limit. */
    Piece next() {
        String instead = cause().map(cause -> cause.remedy + ", or ").orElse("");
        Limit<Size> limit = job.limits().memory();
        Dialect dialect = Dialect.of(job);
        boolean bySlot = limit.perSlot() != null;
        if (limit.capped()) {
            return Piece.saying(instead + "use less memory" + (bySlot ? " or ask for more " + dialect.slot() + "s" : "")
                    + ": this is the most that the site allows"
                    + (bySlot ? " for a " + dialect.slot() : " for this job"));
        }
        if (!dialect.canRaise(Reason.MEMORY_LIMIT, job)) {
            return Piece.saying(instead + "ask for " + (bySlot ? "more " + dialect.slot() + "s or " : "") + "a "
                    + dialect.queue() + " with more memory");
        }
        Size had = limit.value()
                .plus(Objects.requireNonNullElse(job.usage().insight().swapPeak(), Size.ZERO));
        Size enough = Comparators.max(had.times(2), Advice.withMargin(javaHeap()));
        return new Piece(
                instead + "ask for more" + (instead.isEmpty() ? " memory" : ""),
                dialect.askForMemory(enough, job.facts().slots(), job),
                false);
    }

    private Optional<Cause> cause() {
        return besidesPrograms().or(this::inPrograms).or(this::leak);
    }

    /**
     * Blames shared memory, dirty pages or kernel memory if that kind took over a third of the limit. The measure is
     * the limit and not the sample's total, because the killed process may have freed its memory before the sample.
     */
    private Optional<Cause> besidesPrograms() {
        MemorySample sample = Objects.requireNonNullElse(job.usage().memory().atKill(), MemorySample.EMPTY);
        Size third = new Size(limit().bytes() / 3);
        Size kernel = sample.kernel().minus(sample.kernelCache());
        if (sample.shared().exceeds(third)) {
            return Optional.of(new Cause(
                    sample.shared() + " was shared memory, such as files in /dev/shm or another tmpfs, which count too",
                    "keep large files on disk"));
        }
        if (sample.dirty().exceeds(third)) {
            return Optional.of(new Cause(
                    sample.dirty() + " was dirty pages: file data not yet written to disk",
                    "write more slowly or sync more often"));
        }
        return Optional.of(new Cause(
                        kernel + " was the kernel's own memory for the job's processes, open files, pipes and sockets",
                        "keep fewer of those"))
                .filter(any -> kernel.exceeds(third));
    }

    /** Blames a Java heap that does not fit the limit, or three or more processes of one name, or a known program. */
    private Optional<Cause> inPrograms() {
        ProcessUse holder = mainHolder().orElse(null);
        if (holder == null) {
            return Optional.empty();
        }
        Optional<KnownProgram> known = KnownProgram.named(program(holder));
        if (known.filter(KnownProgram.JAVA::equals).isPresent()
                && Advice.withMargin(javaHeap()).exceeds(limit())) {
            return Optional.of(new Cause(
                    "-Xmx allowed Java a heap of " + javaHeap() + ", for which the limit has no room", "lower -Xmx"));
        }
        if (holder.count() > 2) {
            Optional<String> how = job.usage()
                    .insight()
                    .programs()
                    .oneThat(KnownProgram.Sizing.STARTS_MANY)
                    .map(starter -> starter.remedy);
            return Optional.of(new Cause(
                    holder.count() + " processes of " + Text.printable(program(holder)) + " ran at once on "
                            + Text.count(job.cpusHeld(), "CPU") + ", and each took its share",
                    how.orElse("run fewer at once")));
        }
        return known.map(program -> program.remedy).map(remedy -> new Cause(null, remedy));
    }

    private Optional<Cause> leak() {
        Span active = job.active();
        if (active == null || SHORTEST_LEAK.exceeds(active) || new Chart(job).course() != Chart.Course.GROWING) {
            return Optional.empty();
        }
        // Name the script if the process ran one, and otherwise the program.
        String suspect = mainHolder()
                .map(holder -> " in "
                        + Text.printable(holder.name().substring(holder.name().indexOf(' ') + 1)))
                .orElse("");
        return Optional.of(new Cause(null, "look for a leak" + suspect));
    }

    /** The process, or the processes of one name, that held over half of the limit. */
    private Optional<ProcessUse> mainHolder() {
        return job.usage().insight().processes().stream()
                .limit(1)
                .filter(process ->
                        process.memory() != null && process.memory().times(2).exceeds(limit()))
                .findFirst();
    }

    private static String program(ProcessUse process) {
        return Splitter.on(' ').splitToList(process.name()).get(0);
    }

    private Size javaHeap() {
        return Objects.requireNonNullElse(job.usage().insight().programs().javaHeap(), Size.ZERO);
    }

    private Size limit() {
        return job.limits().memory().value();
    }
}
