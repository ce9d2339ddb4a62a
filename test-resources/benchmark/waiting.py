"""The rows `old` and `watched`. Their jobs wait until the benchmark tells them to run into a limit."""

import contextlib
import os
import select
import subprocess
import sys
import tempfile
import time

from hooks import OURS, set_slurm
from measuring import SEEDED, call, oom_aftermath, record_of, table, wait_until
from queries import expect

CPU_LIMIT_MILLIS = 500
MEMORY = "32M"
# Slurm has no limit on CPU time, so a rule gives one to each job that is named after the load "busy".
RULE = f"rules = [{{ name = busy, match.name = busy, maximum.cpu-time = {CPU_LIMIT_MILLIS}ms }}]"
# The agent's worker threads end after 5 s without work.
UNTIL_THREADS_END = 5.5

# The job holds the pipe `alive` open, so that the benchmark sees the job end without asking the agent.
SCRIPT = """#!/bin/bash
exec 3<>{directory}/go 4>{directory}/alive
echo >&4
until read -r -t {nap} -u 3 file; do for _ in {{1..100}}; do :; done; done
load {load} $file
"""


class WaitingJob:
    """A job that starts its load when it is told to. Until then it does a little work once in `nap` seconds."""

    def __init__(self, parent, load, nap):
        self.directory = tempfile.mkdtemp(dir=parent)
        self.load = load
        for pipe in "go", "alive":
            os.mkfifo(f"{self.directory}/{pipe}")
        self.alive = os.open(f"{self.directory}/alive", os.O_RDONLY | os.O_NONBLOCK)
        with open(f"{self.directory}/script", "w") as script:
            script.write(SCRIPT.format(directory=self.directory, nap=nap, load=load))
        self.id = self.submit(script.name)
        self.await_pipe("start")

    def await_pipe(self, event):
        if not select.select([self.alive], [], [], 60)[0]:
            sys.exit(f"benchmark: job {self.id} did not {event}")
        os.read(self.alive, 1)

    def run_load(self, file=""):
        with open(os.open(f"{self.directory}/go", os.O_WRONLY | os.O_NONBLOCK), "w") as go:
            print(file, file=go)
        self.await_pipe("end")
        os.close(self.alive)
        self.await_record()

    def await_record(self):
        wait_until(lambda: record_of(self.id)["state"] == "ended")

    def measure(self):
        if self.load == "oom":
            millis = oom_aftermath(self.run_load)
            expect(f"the reason of job {self.id}", record_of(self.id)["reason"], "memory-limit")
            return millis
        self.run_load()
        record = record_of(self.id)
        expect(f"the reason of job {self.id}", record["reason"], "cpu-time-limit")
        return record["cpu_seconds"] * 1000 - CPU_LIMIT_MILLIS


class OwnJob(WaitingJob):
    TITLE = "cgwarden, in its own cgroups"

    def submit(self, script):
        job = f"old{time.monotonic_ns()}"
        limit = ["--slots", "2", "--memory", MEMORY] if self.load == "oom" else ["--cpu-time", f"{CPU_LIMIT_MILLIS}ms"]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        self.launcher = subprocess.Popen(["cgwarden", "run", "--job", job, *limit, "--", "bash", script], **quiet)
        return job

    def await_record(self):
        self.launcher.wait()


class SlurmJob(WaitingJob):
    TITLE = "cgwarden, in Slurm's cgroups"

    def submit(self, script):
        request = ["--partition=shared", "--cpus-per-task=2", f"--mem={MEMORY}", f"--job-name={self.load}"]
        return call("sbatch", "--parsable", f"--output={self.directory}/output", *request, script).stdout.strip()


@contextlib.contextmanager
def three_lines():
    set_slurm(OURS)
    yield
    set_slurm({})


def measure_all(jobs, which, pause):
    """Lets the jobs run into their limits one after the other, and prints a table for each limit."""
    millis = {"busy": {}, "oom": {}}
    for job in jobs:
        millis[job.load].setdefault(job.TITLE, []).append(job.measure())
        time.sleep(pause)
    for load, title in ("busy", "ms past the CPU limit"), ("oom", "ms from an OOM victim's last step to its job's"):
        table(f"{title}: {which}", dict(sorted(millis[load].items())))


def old(kinds, count, age):
    """Jobs grow old side by side. Half of them sleep meanwhile, and half do a little work every 2 s."""
    with tempfile.TemporaryDirectory(dir="/var/lib") as files:
        naps = [(3600, 2)[n % 2] for n in range(max(1, count))]
        jobs = [kind(files, load, nap) for kind in kinds for load in ("busy", "oom") for nap in naps]
        SEEDED.shuffle(jobs)
        time.sleep(age)
        measure_all(jobs, f"over {age} s old", min(age, UNTIL_THREADS_END))


def watched(count):
    """Each batch job runs into its limit as soon as it has started."""
    with tempfile.TemporaryDirectory(dir="/var/lib") as files:
        jobs = (SlurmJob(files, load, 3600) for _ in range(max(1, count)) for load in ("busy", "oom"))
        measure_all(jobs, "a new job", 0)
