"""Helpers that run commands, time them in a shuffled order, and print the figures."""

import contextlib
import json
import math
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time

SEEDED = random.Random(1)
SILENT = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]


def call(*words, expect=(0,)):
    done = subprocess.run([str(word) for word in words], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if expect and done.returncode not in expect:
        sys.exit(f"benchmark: status {done.returncode} from {done.args}: {done.stdout}{done.stderr}")
    return done


def millis_of(*commands):
    """Runs the commands one after the other, and returns their total wall time."""
    start = time.perf_counter()
    for command in commands:
        _, status = os.waitpid(os.posix_spawnp(command[0], command, os.environb, file_actions=SILENT), 0)
        if status:
            sys.exit(f"benchmark: wait status {status} from {command}")
    return (time.perf_counter() - start) * 1000


def interleaved(plan):
    """Takes {name: (rounds, measure)}, calls the measures in one shuffled order, and returns {name: values}."""
    turns = [name for name, (rounds, _) in plan.items() for _ in range(max(1, rounds))]
    SEEDED.shuffle(turns)
    values = {name: [] for name in plan}
    for name in turns:
        values[name].append(plan[name][1]())
    return values


def table(title, values):
    """Prints a line for each name. A line's ratio is the first line's median divided by its own median."""
    print(f"\n{title:<66}{'n':>5}{'median':>11}{'p99':>11}{'ratio':>8}")
    first = statistics.median(next(iter(values.values())))
    for name, series in values.items():
        median = statistics.median(series)
        p99 = sorted(series)[math.ceil(0.99 * len(series)) - 1]
        ratio = f"{first / median:8.3f}" if median else ""
        print(f"  {name:<64}{len(series):5}{median:11.3f}{p99:11.3f}{ratio}", flush=True)


def reported_by_load(command):
    """Runs command(FILE), and returns the two times in milliseconds that `load` has left in FILE."""
    path = "/dev/shm/load"
    with open(path, "w+b", buffering=0) as file:
        file.write(bytes(16))
        command(path)
        return [nanos / 1e6 for nanos in struct.unpack("qq", os.pread(file.fileno(), 16, 0))]


def oom_aftermath(command):
    """command(FILE) runs `load oom FILE`. Returns the milliseconds by which the bystander outlived the victim."""
    victim, bystander = reported_by_load(command)
    return max(0, bystander - victim)


def mebibytes(pid, key):
    with open(f"/proc/{pid}/smaps_rollup") as lines:
        return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(key + ":"))


def pids_of(name):
    return call("pgrep", "-x", name, expect=(0, 1)).stdout.split()


def wait_until(condition, pause=0.05):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("benchmark: gave up waiting")
        time.sleep(pause)


def record_of(job):
    return json.loads(call("cgwarden", "report", "--json", job).stdout)


@contextlib.contextmanager
def configured(text):
    """An agent that starts inside the `with` block reads this configuration."""
    with tempfile.TemporaryDirectory(dir="/var/lib") as directory:
        with open(f"{directory}/cgwarden.conf", "w") as file:
            file.write(text)
        os.environ["CGWARDEN_CONFIG"] = file.name
        try:
            yield
        finally:
            del os.environ["CGWARDEN_CONFIG"]


class Agent:
    """Runs an agent for a `with` block. The agent is ready when the command `probe` exits with status `answers`."""

    # Unlike `cgwarden status`, the default probe costs the agent the same with any number of jobs.
    def __init__(self, probe=("cgwarden", "exec", "--hook", "--job", "none", "--", "true"), answers=66):
        self.probe, self.answers = probe, answers

    def __enter__(self):
        self.process = subprocess.Popen(["cgwarden", "agent"], stderr=subprocess.DEVNULL)
        wait_until(lambda: call(*self.probe, expect=None).returncode == self.answers)
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.wait()

    def cpu_seconds(self):
        # Python lacks clock_getcpuclockid(3), so this computes the id of the agent's CPU clock in the same way.
        return time.clock_gettime(~self.process.pid << 3 | 2)
