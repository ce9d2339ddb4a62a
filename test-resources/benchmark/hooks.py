"""The row `hooks`: the CPU time that cgwarden's hooks cost a node, under a real Slurm and a real Grid Engine."""

import contextlib
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from measuring import SEEDED, Agent, call, table, wait_until

CONF = os.path.realpath(shutil.which("cgwarden") + "/../../conf")
EMPTY = "/run/empty-hook"
# The commands by which the agent asks Slurm's controller about a job, at the job's start and at its end.
QUESTIONS = {
    "Prolog": "/usr/bin/squeue -h -t all -j $SLURM_JOB_ID",
    "Epilog": "/usr/bin/scontrol ${SLURM_JOB_END_TIME:+--json} show job $SLURM_JOB_ID",
}
SLURM_CONF = "/etc/slurm/slurm.conf"
JOBS_A_TURN = 10

OURS = {
    "Prolog": f"{CONF}/slurm/prolog",
    "Epilog": f"{CONF}/slurm/epilog",
    "TaskEpilog": f"{CONF}/slurm/task-epilog",
}
SLURM = {
    "cgwarden's three lines": OURS,
    "an empty Prolog and Epilog": dict.fromkeys(["Prolog", "Epilog"], EMPTY),
    "and an empty TaskEpilog": dict.fromkeys(OURS, EMPTY),
    "and one question to the controller in each": {key: f"{EMPTY}.{key}" for key in QUESTIONS} | {"TaskEpilog": EMPTY},
    "cgwarden's four lines": OURS | {"TaskProlog": f"{CONF}/slurm/task-prolog"},
}
GRID_ENGINE = {
    "cgwarden's three lines": {
        "prolog": f"root@{CONF}/gridengine/prolog",
        "epilog": f"root@{CONF}/gridengine/epilog",
        "starter_method": f"{CONF}/gridengine/starter",
    },
    "an empty prolog and epilog": {"prolog": f"root@{EMPTY}", "epilog": f"root@{EMPTY}", "starter_method": "NONE"},
}
SRUNS = {
    "srun true": ["srun", "--mem=64M", "true"],
    "a step of 32 tasks": ["srun", "--mem=200M", "--overcommit", "--ntasks=32", "true"],
}
QRSH = {"qrsh true": ["qrsh", "true"]}


def node_millis():
    with open("/sys/fs/cgroup/cpuacct/cpuacct.usage") as counter:
        return int(counter.read()) / 1e6


def set_slurm(hooks):
    with open(SLURM_CONF) as file:
        lines = [line for line in file if not line.startswith(("Prolog=", "Epilog=", "TaskProlog=", "TaskEpilog="))]
    with open(SLURM_CONF, "w") as file:
        file.writelines(lines + [f"{key}={path}\n" for key, path in hooks.items()])
    call("scontrol", "reconfigure")
    time.sleep(0.5)
    wait_until(lambda: call(*SRUNS["srun true"], expect=None).returncode == 0)


def set_grid_engine(hooks):
    queue = call("qconf", "-sql").stdout.split()[0]
    for key, path in hooks.items():
        call("qconf", "-mattr", "queue", key, path, queue)


@contextlib.contextmanager
def stopped(agent):
    """Pauses the agent. Even without its hooks, a running agent notices Slurm's new cgroups and adds to the cost."""
    agent.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        agent.process.send_signal(signal.SIGCONT)


def cost_of(command, jobs):
    """Returns the node's CPU time for one job. The pauses wait for the Epilog, which runs after the command ends."""
    time.sleep(0.3)
    before = node_millis()
    for _ in range(jobs):
        call(*command)
    time.sleep(0.3)
    return (node_millis() - before) / jobs


def warm_up(command, jobs):
    """Gets the agent's code compiled. The jobs run side by side, since each spends most of its time in the queue."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: call(*command), range(jobs)))


def compare(agent, setups, set_up, commands, rounds):
    costs = {title: {name: [] for name in setups} for title in commands}
    jobs = min(JOBS_A_TURN, rounds)
    ours = next(iter(setups.values()))
    set_up(ours)
    warm_up(next(iter(commands.values())), rounds * 5 if setups is SLURM else rounds)
    turns = list(setups) * (rounds // jobs)
    SEEDED.shuffle(turns)
    for name in turns:
        with contextlib.nullcontext() if name.startswith("cgwarden") else stopped(agent):
            set_up(setups[name])
            for title, command in commands.items():
                before = agent.cpu_seconds()
                costs[title][name].append(cost_of(command, jobs))
                if setups[name] is ours:
                    share = (agent.cpu_seconds() - before) * 1000 / jobs
                    costs[title].setdefault("of the first line: the agent's own threads", []).append(share)
    for title, series in costs.items():
        table(f"ms of the whole node's CPU time for {title}", series)


def hooks(rounds):
    for path, line in {EMPTY: "", **{f"{EMPTY}.{key}": line for key, line in QUESTIONS.items()}}.items():
        with open(path, "w") as script:
            script.write(f"#!/bin/bash\n{line}\n")
        os.chmod(path, 0o755)
    with Agent() as agent:
        compare(agent, SLURM, set_slurm, SRUNS, rounds)
        set_slurm({})
        compare(agent, GRID_ENGINE, set_grid_engine, QRSH, max(1, rounds // 2))
        set_grid_engine(dict.fromkeys(["prolog", "epilog", "starter_method"], "NONE"))
