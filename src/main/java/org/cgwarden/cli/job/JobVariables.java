package org.cgwarden.cli.job;

import com.google.common.collect.ImmutableSet;
import com.google.common.primitives.Ints;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Launcher;
import org.cgwarden.supervisor.Jobs;
import org.jspecify.annotations.Nullable;

/**
 * Sets the variables that tell a job its share of the node, and reads the variables by which its owner sets options.
 */
final class JobVariables {

    /**
     * The thread count that a Slurm job's script was given. Steps use it to tell cgwarden's count from the owner's own.
     */
    private static final String GIVEN = "CGWARDEN_THREADS";

    private static final String STEP_TASKS = "SLURM_STEP_NUM_TASKS";

    private final Jobs jobs;
    private final Provider<Settings> settings;

    @Inject
    JobVariables(Jobs jobs, Provider<Settings> settings) {
        this.jobs = jobs;
        this.settings = settings;
    }

    /** The caller's values of all variables that affect the job. */
    Map<String, String> brought(Caller caller) {
        return caller.environment(withASay());
    }

    Set<String> withASay() {
        return ImmutableSet.<String>builder()
                .addAll(JoinOptions.VARIABLES)
                .add(GIVEN, STEP_TASKS)
                .addAll(GpuVariables.NAMES)
                .addAll(settings.get().environment().threadVariables())
                .build();
    }

    /** The command's own option outranks the variable. */
    static JoinOptions options(Map<String, String> brought, @Nullable OnOom option) {
        Map<String, String> variables = new HashMap<>(brought);
        if (option != null) {
            variables.put(JoinOptions.ON_OOM, option.word());
        }
        return JoinOptions.of(variables);
    }

    /** Sets the variables of the command that the launcher's process is to become. */
    void give(Launcher launcher, Jobs.Entered entered, Map<String, String> brought, Pid process) {
        fixed(entered, brought).forEach(launcher::setVariable);
        threads(entered, brought, process).forEach(launcher::setVariable);
    }

    Map<String, String> fixed(Jobs.Entered entered, Map<String, String> brought) {
        JobRecord job = entered.job();
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put("CGWARDEN_JOB", job.facts().id().text());
        variables.put("CGWARDEN_SLOTS", Integer.toString(job.facts().slots()));
        variables.put(
                "CGWARDEN_CPUS",
                Objects.requireNonNullElseGet(entered.inside() ? job.cpus() : null, jobs::usableCpus)
                        .toString());
        if (entered.inside() && job.verdict() == null) {
            boolean byIndex =
                    job.facts().origin() != null && settings.get().gpus().source() == Settings.Gpus.Source.SCHEDULER;
            variables.putAll(GpuVariables.of(job.usage().gpus(), jobs.gpus(), brought, byIndex));
        }
        return variables;
    }

    /**
     * The thread counts that the owner has not set. A job of several tasks gets none, because each task would take the
     * CPUs of all tasks. A job in Slurm's cgroups keeps the environment that Slurm made.
     */
    Map<String, String> threads(Jobs.Entered entered, Map<String, String> brought, Pid process) {
        JobRecord job = entered.job();
        CpuSet cpus = job.cpus();
        Origin origin = job.facts().origin();
        boolean hasSteps = origin != null && origin.scheduler() == Scheduler.SLURM;
        int most = mostThreads(origin, job.watched());
        Map<String, String> variables = new LinkedHashMap<>();
        if (cpus == null
                || most == 0
                || !entered.inside()
                || job.verdict() != null
                || job.facts().mode() != Mode.ENFORCE) {
            return variables;
        }
        int width = Math.min(
                Math.min(cpus.size(), most), job.watched() ? job.facts().slots() : most);

        String count = Integer.toString(hasSteps ? shareOfStep(width, brought, process) : width);
        for (String name : settings.get().environment().threadVariables()) {
            if (!brought.containsKey(name) || (hasSteps && brought.get(name).equals(brought.get(GIVEN)))) {
                variables.put(name, count);
            }
        }
        if (hasSteps && !variables.isEmpty()) {
            variables.put(GIVEN, count);
        }
        return variables;
    }

    private static int mostThreads(@Nullable Origin origin, boolean watched) {
        if (watched && origin != null && origin.scheduler() == Scheduler.SLURM) {
            return 0;
        }
        String most = origin == null ? null : origin.context().get(Origin.THREADS);
        return most == null ? Integer.MAX_VALUE : Integer.parseInt(most);
    }

    private static int shareOfStep(int width, Map<String, String> brought, Pid process) {
        int tasks = Math.max(1, Objects.requireNonNullElse(Ints.tryParse(brought.getOrDefault(STEP_TASKS, "")), 1));
        return Math.max(
                1,
                Math.min(
                        width / tasks,
                        ProcessTable.affinity(process).map(CpuSet::size).orElse(width)));
    }
}
