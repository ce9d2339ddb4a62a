"""The benchmark's rows. The script `run` starts this program on a throwaway node."""

import argparse
import contextlib
import os
import platform
import signal
import subprocess
import time
from functools import partial

import cluster
import hooks
import queries
import waiting
from measuring import (
    SEEDED,
    Agent,
    call,
    configured,
    interleaved,
    mebibytes,
    millis_of,
    oom_aftermath,
    pids_of,
    record_of,
    reported_by_load,
    table,
    wait_until,
)

CPUS = sorted(os.sched_getaffinity(0))
ONE_CPU = str(CPUS[0])
LIMITS = ["--memory", "64M", "--cpu-time", "1h"]
RUN_TRUE = ["cgwarden", "run", *LIMITS, "--", "true"]
FLOOR_TRUE = ["floor", ONE_CPU, "64M", "true"]
SPINNERS = [["sh", "-c", "while :; do :; done"]] * len(CPUS)
AN_HOUR = 3600 * 10**9
HISTORY = "/var/lib/cgwarden/history.jsonl"

# For each kind of load: its title, its slots, and the range in milliseconds from which its CPU limit is drawn.
LOADS = {
    "busy": ("one busy process", 1, (100, 120)),
    "all": ("all CPUs busy", len(CPUS), (100 * len(CPUS), 120 * len(CPUS))),
    "chain": ("a chain of 0.2 s children", 1, (210, 420)),
    "burst": ("a burst after idling", 1, (85, 100)),
}


def under_prototype(slots, memory, nanos, *command):
    return call("prototype", ",".join(map(str, CPUS[:slots])), slots, memory, nanos, *command)


def cgwarden_overshoot(load):
    _, slots, limits = LOADS[load]
    limit = SEEDED.randint(*limits)
    job = f"over{time.monotonic_ns()}"
    request = ["--job", job, "--slots", slots, "--cpu-time", f"{limit}ms"]
    call("cgwarden", "run", *request, "--", "load", load, expect=[137])
    return (record_of(job)["cpu_seconds"] * 1000 - limit) / slots


def prototype_overshoot(load):
    _, slots, limits = LOADS[load]
    limit = SEEDED.randint(*limits)
    return (int(under_prototype(slots, "1G", limit * 10**6, "load", load).stderr) / 1e6 - limit) / slots


def grid_engine_overshoot(load):
    slots = LOADS[load][1]
    program = call("which", "load").stdout.strip()
    submit = ["qsub", "-sync", "y", "-b", "y", "-o", os.devnull, "-j", "y", "-pe", "smp", slots, "-l", "h_cpu=1"]
    used, _ = reported_by_load(lambda file: call(*submit, program, load, file, expect=None))
    return used / slots - 1000


def first_kill():
    with Agent():
        return cgwarden_overshoot("busy")


def overshoot():
    with warm_agent():
        for load, (title, _, _) in LOADS.items():
            plan = {
                "cgwarden": (options.rounds, partial(cgwarden_overshoot, load)),
                "C prototype": (options.rounds, partial(prototype_overshoot, load)),
            }
            plan |= peers({"Grid Engine": (options.rounds // 20, partial(grid_engine_overshoot, load))})
            table(f"ms past the CPU limit, for each CPU: {title}", interleaved(plan))
    table("ms past the CPU limit: an agent's first kill", interleaved({"cgwarden": (options.rounds // 5, first_kill)}))


def storm():
    starters = [["sh", "-c", f"while {' '.join(RUN_TRUE)}; do :; done"]] * 16
    plan = {
        "cgwarden": (options.rounds, partial(cgwarden_overshoot, "busy")),
        "C prototype": (options.rounds, partial(prototype_overshoot, "busy")),
    }
    with warm_agent(), background(SPINNERS + starters):
        table("ms past the CPU limit: every CPU busy, and a start storm", interleaved(plan))


def oom():
    def aftermath(run):
        return oom_aftermath(partial(run, "load", "oom"))

    cgwarden = partial(call, "cgwarden", "run", "--slots", 2, "--memory", "32M", "--", expect=[137])
    slurm = partial(call, "srun", "-c2", "--mem=32M", expect=None)
    plan = {
        "cgwarden": (options.rounds, partial(aftermath, cgwarden)),
        "C prototype": (options.rounds, partial(aftermath, partial(under_prototype, 2, "32M", AN_HOUR))),
    }
    plan |= peers({"Slurm (the job gives up after 1,000)": (options.rounds // 20, partial(aftermath, slurm))})
    with warm_agent():
        table("ms from an OOM victim's last step to its job's", interleaved(plan))


def old():
    kinds = [waiting.OwnJob, waiting.SlurmJob] if options.schedulers else [waiting.OwnJob]
    slurm = waiting.three_lines() if options.schedulers else contextlib.nullcontext()
    with configured(waiting.RULE), warm_agent(), slurm:
        waiting.old(kinds, options.rounds // 10, min(options.idle, 120))


def watched():
    if options.schedulers:
        with configured(waiting.RULE), warm_agent(), waiting.three_lines():
            waiting.watched(options.rounds // 2)


def libcgroup_true():
    group = "cpuset,memory,cpuacct,cpu,freezer,pids:/libcgroup"
    settings = ["-r", "cpuset.mems=0", "-r", f"cpuset.cpus={ONE_CPU}", "-r", "memory.limit_in_bytes=64M"]
    # Given a list of controllers, cgdelete removes the cgroup only for the first. So name each controller alone.
    each = [word for name in group.split(":")[0].split(",") for word in ("-g", f"{name}:/libcgroup")]
    return millis_of(
        ["cgcreate", "-g", group],
        ["cgset", *settings, "libcgroup"],
        ["cgexec", "-g", group, "true"],
        ["cgdelete", *each],
    )


def launches():
    return {
        "cgwarden": (options.rounds * 5, partial(millis_of, RUN_TRUE)),
        "floor": (options.rounds * 5, partial(millis_of, FLOOR_TRUE)),
    }


def launch():
    plan = launches() | {"libcgroup": (options.rounds * 5, libcgroup_true)}
    plan |= peers(
        {
            "srun": (options.rounds // 2, partial(millis_of, ["srun", "--mem=64M", "true"])),
            "qrsh": (options.rounds // 10, partial(millis_of, ["qrsh", "true"])),
        }
    )
    with warm_agent():
        table("ms for run -- true, back to back", interleaved(plan))
        apart = {name: (rounds // 5, partial(after_a_pause, measure)) for name, (rounds, measure) in plan.items()}
        table("ms for run -- true, 0.1 s after the last", interleaved(apart))
        with background(SPINNERS):
            table("ms for run -- true, the same with every CPU busy", interleaved(apart))


def after_a_pause(measure):
    time.sleep(0.1)
    return measure()


def cold():
    def alone():
        millis = millis_of(RUN_TRUE)
        for agent in pids_of("java"):
            os.kill(int(agent), signal.SIGTERM)
        wait_until(lambda: not pids_of("java"))
        return millis

    table("ms for run -- true with no agent", interleaved({"cgwarden": (options.rounds // 5, alone)}))


def crowd():
    with warm_agent() as agent:
        empty = interleaved(launches())
        time.sleep(min(options.idle, 10))
        memory = {"agent, no job": [mebibytes(agent.process.pid, "Rss")]}
        with sleepers(options.jobs):
            full = interleaved(launches())
            time.sleep(min(options.idle, 30))
            before = agent.cpu_seconds()
            time.sleep(options.idle)
            share = (agent.cpu_seconds() - before) / options.idle * 100
            memory[f"agent, {options.jobs} jobs"] = [mebibytes(agent.process.pid, "Rss")]
            memory["launcher, for each job"] = [mebibytes(pid, "Rss") for pid in pids_of("cgwarden")]
        for name, after in interleaved(launches()).items():
            both = {f"{options.jobs} other jobs": full[name], "none, before and after": empty[name] + after}
            table(f"ms for run -- true: {name}", both)
    table(f"% of one CPU over {options.idle} s", {f"agent, {options.jobs} sleeping jobs": [share]})
    table("MiB resident", memory | (peers_memory() if options.schedulers else {}))


def busy():
    count = options.jobs // 10
    seconds = min(options.idle, 60)
    churn = "while :; do head -c 64M /dev/zero >/dev/shm/churn; sleep 0.1; rm /dev/shm/churn; sleep 0.1; done"
    shares = {}
    with warm_agent() as agent, sleepers(count):
        for name, command in ("only computes", SPINNERS[0]), ("keeps changing /dev/shm", ["sh", "-c", churn]):
            with background([["cgwarden", "run", "--", *command]]):
                time.sleep(seconds)
                before = agent.cpu_seconds()
                time.sleep(seconds)
                shares[f"agent, with a job that {name}"] = [(agent.cpu_seconds() - before) / seconds * 100]
    table(f"% of one CPU over {seconds} s, beside {count} sleeping jobs", shares)


def oomwork():
    kill = partial(call, "cgwarden", "run", "--memory", "32M", "--", "tail", "/dev/zero", expect=[137])

    def agent_millis():
        before = agent.cpu_seconds()
        kill()
        time.sleep(0.3)
        return (agent.cpu_seconds() - before) * 1000

    work = {}
    with warm_agent() as agent:
        for _ in range(options.rounds):
            kill()
        # The JVM is still compiling the agent's code, which favours later turns. So take the counts in both orders.
        counts = [options.jobs, options.jobs // 10, options.jobs // 100]
        for count in counts + counts[::-1]:
            with sleepers(count):
                time.sleep(min(options.idle, 10))
                series = work.setdefault(f"{count} other jobs", [])
                series += [agent_millis() for _ in range(max(1, options.rounds // 4))]
    table("ms of the agent's CPU time for a job that is OOM-killed", work)


def restart():
    def agent_seconds():
        with Agent() as agent:
            return agent.cpu_seconds()

    def measure():
        return [agent_seconds() for _ in range(max(1, options.rounds // 20))]

    seconds = {"no job": measure()}
    with Agent():
        millis_of(RUN_TRUE)
    with full_history():
        for count in options.jobs // 5, options.jobs * 2:
            with contextlib.ExitStack() as jobs:
                with Agent():
                    jobs.enter_context(sleepers(count))
                seconds[f"{count} jobs, and a full history"] = measure()
                with Agent():
                    jobs.close()
    table("s of the agent's CPU time until it answers", seconds)


@contextlib.contextmanager
def full_history():
    with open(HISTORY) as history:
        record = history.readline()
    with open(HISTORY, "w") as history:
        history.writelines([record] * (options.jobs * 30))
    yield
    os.truncate(HISTORY, 0)


def peers_memory():
    with background([["srun", "--mem=64M", "sleep", "60"], ["qrsh", "sleep", "60"]]):
        wait_until(lambda: len(pids_of("sleep")) == 2)
        # A recent slurmd executes itself anew on `scontrol reconfigure`, and then has another process name.
        with open("/run/slurmd.node1.pid") as file:
            pids = {"slurmd": file.read().split()}
        pids |= {name: pids_of(name) for name in ("slurmstepd", "sge_execd", "sge_shepherd")}
        return {name: [mebibytes(pid, "Rss") for pid in each] for name, each in pids.items()}


def slowdown():
    bare = "/sys/fs/cgroup/cpuset/bare"
    call("sh", "-c", f"mkdir {bare} && echo 0 >{bare}/cpuset.mems && echo {ONE_CPU} >{bare}/cpuset.cpus")
    runners = {
        "cgwarden": partial(call, "cgwarden", "run", "--cpus", ONE_CPU, *LIMITS, "--"),
        "C prototype": partial(under_prototype, 1, "64M", AN_HOUR),
        "bare cpuset": partial(call, "cgexec", "-g", "cpuset:/bare"),
    }

    def millis(runner, load):
        return float(runner("load", load).stdout) * 1000

    with warm_agent():
        for load, title in ("compute", "CPU-bound"), ("switch", "context-switch-bound"):
            plan = {name: (options.rounds * 2, partial(millis, runner, load)) for name, runner in runners.items()}
            table(f"ms for a {title} job", interleaved(plan))


def accuracy():
    def error():
        job = f"exact{time.monotonic_ns()}"
        script = "for turn in 1 2 3 4 5 6 7 8; do load compute & load switch; wait; done >/dev/null"
        truth = float(call("cgwarden", "run", "--job", job, "--slots", 2, "--", "timed", "sh", "-c", script).stdout)
        return abs(record_of(job)["cpu_seconds"] / truth - 1) * 100

    with Agent():
        table("% error of CPU time against wait4", interleaved({"cgwarden": (options.rounds // 5, error)}))


def peers(plan):
    return plan if options.schedulers else {}


@contextlib.contextmanager
def warm_agent():
    with Agent() as agent:
        for _ in range(options.rounds * 5):
            millis_of(RUN_TRUE)
        yield agent


@contextlib.contextmanager
def background(commands):
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    processes = [subprocess.Popen(command, **quiet) for command in commands]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()


@contextlib.contextmanager
def sleepers(count):
    with background([["cgwarden", "run", *LIMITS, "--wall-time", "1h", "--", "sleep", "3600"]] * count):
        wait_until(lambda: len(pids_of("sleep")) == count, pause=count / 1000)
        yield


ROWS = {"hooks": lambda: options.schedulers and hooks.hooks(options.rounds)}
for row in overshoot, storm, oom, old, watched, oomwork, launch, cold, restart, crowd, busy, slowdown, accuracy:
    ROWS[row.__name__] = row
ROWS["history"] = lambda: queries.history(options.records, options.rounds)
ROWS["lookup"] = lambda: queries.lookup(options.records * 10, options.rounds)
ROWS["running"] = lambda: cluster.running(options.jobs * 10, options.rounds)

parser = argparse.ArgumentParser(prog="run")
parser.add_argument("--rounds", type=int, default=100)
parser.add_argument("--jobs", type=int, default=1000)
parser.add_argument("--idle", type=int, default=400)
parser.add_argument("--records", type=int, default=40000)
parser.add_argument("--no-schedulers", dest="schedulers", action="store_false")
parser.add_argument("rows", nargs="*", metavar="ROW")
options = parser.parse_args()
for unknown in set(options.rows) - set(ROWS):
    parser.error(f"no row is called {unknown}: use {', '.join(ROWS)}")

print(f"{len(CPUS)} CPUs, Linux {platform.release()}; ratio: the first line's median over this line's")
for chosen in options.rows or ROWS:
    ROWS[chosen]()
