package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Objects;
import org.cgwarden.agent.Agent;
import org.cgwarden.agent.ComputeRole;
import org.cgwarden.agent.CurrentSettings;
import org.cgwarden.agent.LoginRole;
import org.cgwarden.agent.Role;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.cli.admin.AgentControl;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.Threads;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.protocol.RuntimeFiles;
import org.cgwarden.record.OwnerLog;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.scheduler.slurm.MissedProlog;
import org.cgwarden.scheduler.slurm.SlurmAdapter;
import org.cgwarden.scheduler.slurm.SlurmCgroups;
import org.cgwarden.state.DiskFiles;
import org.cgwarden.state.JobStateStore;
import org.cgwarden.supervisor.Jobs;
import org.cgwarden.supervisor.Kernel;
import org.cgwarden.supervisor.LinuxKernel;
import org.cgwarden.supervisor.LiveJobs;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.Platform;
import org.cgwarden.supervisor.RecordSink;
import org.cgwarden.supervisor.Recorder;
import org.cgwarden.supervisor.Workers;

/** Wires the agent. */
final class AgentModule extends AbstractModule {
    @Override
    protected void configure() {
        install(new SchedulerModule());
        bind(Settings.class).toProvider(CurrentSettings.class);
        bind(AgentControl.class).to(Agent.class);
        bind(Platform.class).to(Workers.class);
        bind(Kernel.class).to(LinuxKernel.class);

        bind(RecordSink.class).to(Recorder.class);
    }

    /** Builds only the chosen role, so that a login node never looks for cgroups. */
    @Provides
    static Role role(Settings settings, Provider<ComputeRole> compute, Provider<LoginRole> login) {
        return settings.agent().role() == Settings.Agent.Role.LOGIN ? login.get() : compute.get();
    }

    @Provides
    static LiveJobs liveJobs(Settings settings, Provider<Jobs> jobs) {
        return settings.agent().role() == Settings.Agent.Role.LOGIN ? LiveJobs.NONE : jobs.get();
    }

    @Provides
    @Singleton
    static EventLoop loop() {
        return new EventLoop();
    }

    @Provides
    @Singleton
    static NodeName node(Settings settings) {
        return new NodeName(Objects.requireNonNullElseGet(settings.agent().nodeName(), Host::name));
    }

    @Provides
    @Singleton
    static JobStateStore states(Settings settings, RuntimeFiles files) {
        return new JobStateStore(new DiskFiles(settings.agent().stateDir(), files.spareState()));
    }

    @Provides
    @Singleton
    static OwnerLog ownerLog(Settings settings) {
        return new OwnerLog(settings.agent().logDir(), settings.agent().logMaxSize());
    }

    @Provides
    @Singleton
    static StepWatch.Source steps(EventLoop loop, Mounts mounts, Schedulers schedulers, Client.Runner runner) {
        Path prolog = ThisProcess.jar().resolveSibling("../conf/slurm/prolog").normalize();
        SlurmAdapter slurm = (SlurmAdapter) schedulers.of(Scheduler.SLURM);
        return new SlurmCgroups(loop, mounts, new MissedProlog(slurm, runner, prolog, Threads.pool("prologs", 4)))
                .resumed();
    }

    @Provides
    static HookMarks hookMarks(Schedulers schedulers, Jobs jobs) {
        return new HookMarks(
                HookMarks.DIRECTORY, schedulers, id -> jobs.lookUp(id).isPresent());
    }
}
