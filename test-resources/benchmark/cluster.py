"""The row `running`: a login node lists the cluster's running jobs. The row starts its own PostgreSQL server."""

import contextlib
import datetime
import glob
import json
import os
import shutil
import subprocess
import tempfile
from functools import partial

from measuring import Agent, call, configured, interleaved, millis_of, record_of, table
from queries import FIRST_JOB, USERS, cpu_millis, expect, peak_mebibytes

NODES = 1000
POINTS = 64
PORT = 5499
PASSWORD = "benchmark"
COLUMNS = "key job node user_name uid slots started record".split()


@contextlib.contextmanager
def database():
    """Yields a directory for the row's files, and a function that runs SQL. The server takes passwords over TCP."""
    tools = max(glob.glob("/usr/lib/postgresql/*/bin"))
    with tempfile.TemporaryDirectory(dir="/var/lib") as files, tempfile.TemporaryDirectory(dir="/var/lib") as home:
        shutil.chown(home, "postgres")
        as_postgres = partial(call, "setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "env", "-C/")
        as_postgres(f"{tools}/initdb", "-NEUTF8", "--locale=C", "--auth-local=trust", "--auth-host=scram-sha-256", home)
        listening = f"-h 127.0.0.1 -p {PORT} -k {home}"
        as_postgres(f"{tools}/pg_ctl", "start", "-D", home, "-l", f"{home}/log", "-o", listening)
        psql = [f"{tools}/psql", "-Xq", "-vON_ERROR_STOP=1", "-h", home, "-p", str(PORT), "-U", "postgres"]
        try:
            yield files, lambda statements: subprocess.run(psql, input=statements, text=True, check=True)
        finally:
            as_postgres(f"{tools}/pg_ctl", "stop", "-m", "immediate", "-D", home)


def real_record():
    """Returns the record of a real running job, with the longest timeline that a record can have."""
    with Agent():
        call("cgwarden", "start", "--job", "runs", "--memory", "4G", "--wall-time", "48h", "--queue", "long")
        record = record_of("runs")
        call("cgwarden", "end", "--job", "runs")
    return record | {"timeline": [point_of(n) for n in range(POINTS)]}


def point_of(n):
    memory = {"memory_bytes": n * 40_009_728, "shared_bytes": n * 4096, "cache_bytes": n * 1_003_520}
    return {"seconds": n * 1024.003517, "cpu_seconds": n * 900.718291} | memory


def row_of(model, job):
    """Returns a job's line for COPY. Every tenth job has a GPU, and the last such job's GPU has idled the longest."""
    uid, wall = 50000 + job % USERS, 600 + job * 7
    started = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=wall)
    facts = {"key": f"{job + 1:016x}", "job": str(FIRST_JOB + job), "node": f"node{job % NODES}", "uid": uid}
    facts |= {"user": f"user{uid}", "started": started.strftime("%Y-%m-%dT%H:%M:%SZ")}
    record = model | facts | {"wall_seconds": wall, "cpu_seconds": wall * (job % 100) / 100, "idle_seconds": 0}
    if job % 10 == 0:
        record |= {"gpus": [{"device": "/dev/nvidia0", "utilization": 0.1, "samples": 9}], "gpu_idle_seconds": job}
    values = record | {"user_name": record["user"], "record": json.dumps(record, separators=",:")}
    return "\t".join(str(values[column]).replace("\\", "\\\\") for column in COLUMNS) + "\n"


@contextlib.contextmanager
def login_agent(files):
    with open(os.open(f"{files}/password", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
        file.write(PASSWORD)
    settings = f"""
        agent {{ role = login, state-dir = "{files}/state" }}
        history.database {{
            url = "jdbc:postgresql://127.0.0.1:{PORT}/jobs", user = node, password-file = "{files}/password"
        }}
    """
    with configured(settings):
        call("cgwarden", "database", "init")
        with Agent(probe=["cgwarden", "status"], answers=0) as agent:
            yield agent


def running(count, rounds):
    model = real_record()
    with database() as (files, sql):
        sql(f"CREATE ROLE node LOGIN PASSWORD '{PASSWORD}'; CREATE DATABASE jobs OWNER node;")
        with login_agent(files) as agent:
            rows = "".join(row_of(model, job) for job in range(count))
            sql(f"\\c jobs\nCOPY cgwarden.running ({','.join(COLUMNS)}) FROM STDIN;\n{rows}\\.\nANALYZE;")
            status = ["cgwarden", "status"]
            first = millis_of(status)
            listed = call(*status, "--sort", "gpu-idle").stdout.splitlines()[1:]
            expect("the number of jobs listed", len(listed), count)
            expect("the job with the idlest GPU", listed[0].split()[0], str(FIRST_JOB + (count - 1) // 10 * 10))
            plan = {
                " ".join(["status", *words]): (rounds // share, partial(millis_of, status + words))
                for words, share in [([], 10), (["--sort", "gpu-idle"], 10), (["--json"], 30)]
            }
            figures = interleaved(plan) | {"status, the agent's first listing": [first]}
            table(f"ms to list the cluster: {count:,} running jobs", figures)
            costs = {
                "ms of CPU time for status": [cpu_millis(agent, status) for _ in range(max(1, rounds // 20))],
                "most MiB resident": [peak_mebibytes(agent.process.pid)],
            }
            table("The login node's agent", costs)
