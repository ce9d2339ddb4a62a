"""The rows `history` and `lookup`, which query a long history. Each row uses 0.1, 1 and 10 times the given size."""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

from measuring import SEEDED, Agent, call, configured, interleaved, millis_of, record_of, table, wait_until

FIRST_JOB = 10**7
USERS = 200
JQ_SUM = "reduce inputs as $job ({}; .[$job.user] += $job.wall_seconds * $job.slots - $job.cpu_seconds)"


@contextlib.contextmanager
def own_agent():
    """Yields an agent that has a state directory of its own, and the path of that agent's history."""
    with tempfile.TemporaryDirectory(dir="/var/lib") as state:
        with configured(f'agent.state-dir = "{state}"'), Agent() as agent:
            yield agent, f"{state}/history.jsonl"


def real_line(path):
    """Returns a real job's record with a timeline of 8 points, as a format string to fill in from `figures_of`."""
    call("cgwarden", "run", "--job", "model", "--memory", "1G", "--queue", "short", "--", "true")
    wait_until(lambda: os.path.exists(path) and os.path.getsize(path))
    record = record_of("model")
    os.remove(path)
    record["timeline"] = [{"seconds": n + 0.5, "memory_bytes": n << 26, "cpu_seconds": n + 0.25} for n in range(8)]
    texts = {"key": "%(key)016x", "job": "%(job)d", "user": "user%(uid)d"}
    numbers = {name: f"<%({name})d>" for name in ("uid", "wall_seconds", "cpu_seconds", "memory_peak_bytes")}
    line = json.dumps(record | texts | numbers | {"message": record["message"].replace("%", "%%")}, separators=",:")
    return line.replace('"<%', "%").replace(')d>"', ")d") + "\n"


def histories(size):
    """For each of three sizes, yields the size, an agent that has indexed so many records, and the history's path."""
    with own_agent() as (agent, path):
        line, written, indexing = real_line(path), 0, {}
        for count in size // 10, size, size * 10:
            with open(path, "a") as file:
                file.writelines(line % figures_of(job) for job in range(written, count))
            before = agent.cpu_seconds()
            call("cgwarden", "end", "--job", "unknown")
            settle(agent)
            indexing[f"{count - written:,} more records"] = [agent.cpu_seconds() - before]
            written = count
            yield count, agent, path
    table("s of CPU time for a search without an index, and to make it", indexing)


def figures_of(job):
    who = {"key": SEEDED.getrandbits(64), "job": FIRST_JOB + job, "uid": 50000 + job % USERS}
    return who | {"wall_seconds": 600 + job % 3000, "cpu_seconds": job % 600, "memory_peak_bytes": job << 8}


def settle(agent):
    """Waits until none of the agent's threads has work."""
    before = None
    while before is None or agent.cpu_seconds() - before > 0.002 or is_runnable(agent):
        before = agent.cpu_seconds()
        time.sleep(0.1)


def is_runnable(agent):
    return bool(set(call("ps", "-L", "-o", "state=", agent.process.pid).stdout) & set("RD"))


def cpu_millis(agent, command):
    """Returns the CPU time of the command, plus the CPU time that the agent uses meanwhile."""

    def so_far():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime + agent.cpu_seconds()

    before = so_far()
    millis_of(command)
    return (so_far() - before) * 1000


def peak_mebibytes(pid):
    with open(f"/proc/{pid}/status") as lines:
        return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM:")), 0)


def expect(what, found, wanted):
    if found != wanted:
        sys.exit(f"benchmark: {what} is {found}, not {wanted}")


def history(size, rounds):
    for count, agent, path in histories(size):
        groups = json.loads(call("cgwarden", "history", "--summary", "--json").stdout)
        expect("the number of jobs summed up", sum(group["jobs"] for group in groups), count)
        plan = {
            "cgwarden": (rounds // 10, partial(cpu_millis, agent, ["cgwarden", "history", "--summary"])),
            "jq": (rounds // 100, partial(cpu_millis, agent, ["jq", "-n", JQ_SUM, path])),
        }
        table(f"ms of CPU time for history --summary: {count:,} records", interleaved(plan))
        listing(count, agent, path)


def lookup(size, rounds):
    for count, _, path in histories(size):
        oldest = str(FIRST_JOB)
        expect("the job reported", record_of(oldest)["job"], oldest)
        search = f"grep -F '\"job\":\"{oldest}\"' {path} | jq ."
        plan = {
            "cgwarden report, of the oldest job": (rounds // 5, partial(millis_of, ["cgwarden", "report", oldest])),
            "cgwarden end, of an unknown job": (rounds // 5, partial(millis_of, ["cgwarden", "end", "--job", "7"])),
            "jq, behind grep": (rounds // 30, partial(millis_of, ["sh", "-c", search])),
        }
        table(f"ms to look for one job: {count:,} records", interleaved(plan))


def listing(count, agent, path):
    before, launcher = agent.cpu_seconds(), 0
    with subprocess.Popen(["cgwarden", "history", "--json"], stdout=subprocess.PIPE) as process:
        while process.stdout.read(1 << 16):
            launcher = max(launcher, peak_mebibytes(process.pid))
    expect("the status of history --json", process.returncode, 0)
    figures = {
        "cgwarden: s of the agent's CPU time": [agent.cpu_seconds() - before],
        "jq -c: s of CPU time": [cpu_millis(agent, ["jq", "-c", ".", path]) / 1000],
        "most MiB resident, agent": [peak_mebibytes(agent.process.pid)],
        "most MiB resident, launcher": [launcher],
    }
    table(f"history --json: {count:,} records", figures)
