"""The hook that an admin imports into OpenPBS. See cgwarden-schedulers(7).

PBS runs a copy, which outlives upgrades. So this only passes on what PBS knows, to conf/pbs/event on the node.
It must run on Python 3.6.
"""
import os
import pwd
import re
import resource
import subprocess
import time

import pbs

EVENT = "/usr/lib/cgwarden/conf/pbs/event"
REQUIRED = "/etc/cgwarden/required"

# All that root's programs see of the environment that the owner wrote.
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
WISHES = ("CGWARDEN_ON_OOM", "OMP_NUM_THREADS") + GPU_VARIABLES

REFUSED = 125
KILLED = 137
LONGEST_VALUE = 32768
LONGEST_QMSG = 255
TELLING_SECONDS = 10


def share(job):
    """This host's chunks. A wide job's whole list would not fit into a variable."""
    hosts = [re.split("[:/]", entry)[0].lower() for entry in str(job.exec_host2).split("+")]
    chunks = re.findall(r"\([^)]*\)|[^+()]+", str(job.exec_vnode))
    me = pbs.get_local_nodename().lower()
    if job.in_ms_mom():
        here = {hosts[0]}
    else:
        vnode = re.compile(r"(^|[(+])%s[:\[]" % re.escape(me), re.IGNORECASE)
        here = {host for host in hosts if host == me or host.startswith(me + ".")}
        here = here or {host for host, chunk in zip(hosts, chunks) if vnode.search(chunk)}
    if len(here) != 1 or len(hosts) != len(chunks):
        return {}
    return {
        "PBS_HOST": min(here),
        "PBS_HOSTS": ",".join(sorted(set(hosts))),
        "PBS_HOST_COUNT": len(set(hosts)),
        "PBS_CHUNKS": "+".join(chunk for host, chunk in zip(hosts, chunks) if host in here),
    }


def seconds(duration):
    return None if duration is None else int(duration)


def facts(job):
    return {
        "USER": job.euser,
        "PBS_JOBID": job.id,
        "PBS_SERVER": job.server,
        "PBS_RUN_VERSION": job.run_version,
        "PBS_QUEUE": job.queue,
        "PBS_JOBNAME": job.Job_Name,
        "PBS_ACCOUNT": job.Account_Name,
        "PBS_PROJECT": job.project,
        "PBS_FIRST_HOST": 1 if job.in_ms_mom() else None,
        "PBS_PLACE": job.Resource_List["place"],
        "PBS_CPUT": seconds(job.Resource_List["cput"]),
        "PBS_WALLTIME": seconds(job.Resource_List["walltime"]),
        "PBS_MOM_HOME": pbs.pbs_conf.get("PBS_MOM_HOME") or pbs.pbs_conf["PBS_HOME"],
    }


def ending(job):
    """The other hosts are told that every job has exited 0."""
    return {"PBS_EXIT_STATUS": job.Exit_status} if job.in_ms_mom() else {}


def run(command, variables, user=None, **options):
    def become_user():
        os.setgroups(groups)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)

    if user:
        account = pwd.getpwnam(user)
        groups = os.getgrouplist(user, account.pw_gid)
        options["preexec_fn"] = become_user
    environment = {
        name: str(value)[:LONGEST_VALUE].encode("utf-8", "replace")
        for name, value in variables.items()
        if value is not None
    }
    return subprocess.run(command, env=environment, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def notify(job, words, variables=(), user=None):
    return run([EVENT] + words, dict(facts(job), **dict(variables)), user, input=b"")


def log(job, text):
    pbs.logjobmsg(job.id, "cgwarden: " + ascii(text))


def tell(job, text):
    """Adds to the job's error output. As the owner, since the path may lead wherever they like."""
    deadline = time.monotonic() + TELLING_SECONDS
    settings = {"PBS_CONF_FILE": os.environ.get("PBS_CONF_FILE")}
    try:
        for command in writers(job, text) if text else []:
            run(command, settings, job.euser, input=text, timeout=deadline - time.monotonic(), check=True)
    except Exception as error:
        log(job, "could not tell the owner %r: %r" % (text, getattr(error, "stderr", None) or error))


def writers(job, text):
    """Only the first host has the job's files. qmsg cuts what is too long, and ends each piece with a line break."""
    joined = str(job.Join_Path) == "oe"
    if job.in_ms_mom():
        target = ("of=" + (job.stdout_file() if joined else job.stderr_file())).encode("utf-8")
        return [["/bin/dd", target, "oflag=append,nonblock,noctty", "conv=notrunc,nocreat", "status=none"]]
    pieces = re.findall(b"(?s)(.{1,%d})\n" % (LONGEST_QMSG - 1), text)
    return [[pbs.pbs_conf["PBS_EXEC"] + "/bin/qmsg", "-O" if joined else "-E", piece, job.id] for piece in pieces]


def environment_of(event):
    """PBS gives none if a variable is not UTF-8, and then drops the hook's answer too."""
    try:
        return event.env
    except Exception:
        return None


def reject(event, why):
    if event.type == pbs.EXECJOB_LAUNCH and environment_of(event) is None:
        # So it may open no file, not even libc. A start that is killed would be tried 20 times, and its output dropped.
        resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (0, 0))
    event.reject(why)


def join(event, words, variables, user):
    answer = notify(event.job, words, variables, user)
    if answer.returncode != KILLED:
        tell(event.job, answer.stderr)
    if answer.returncode in (REFUSED, KILLED):
        reject(event, answer.stderr.decode("ascii", "ignore").split("\n")[0])
    return answer.stdout.decode()


def launch(event):
    """The hook's parent is about to become the job's script, or one of its tasks."""
    environment = environment_of(event)
    if environment is None:
        environment = {}
    wishes = {name: environment[name] for name in WISHES if name in environment}
    variables = join(event, ["launch", str(os.getppid())], wishes, None)
    if has_line_break_in_command():
        # PBS would take back a command that is cut off there. After a hook that breaks down, it keeps its own.
        os._exit(1)
    for line in variables.splitlines():
        name, value = line.split("=", 1)
        # After any change, PBS writes the whole environment to a log that all can read. So only what is wrong changes.
        if name in GPU_VARIABLES and environment.get(name, value) != value:
            environment[name] = value


def has_line_break_in_command():
    """Only the file in which the MoM wrote the event still shows it: there, each argument should be one line."""
    with open("/proc/self/cmdline", "rb") as file:
        words = file.read().split(b"\0")
    with open(words[words.index(b"-i") + 1], "rb") as file:
        command = file.read().split(b"\npbs.event().env=")[0]
    return any(not line.startswith(b"pbs.event().") for line in command.split(b"\n"))


def handle(event):
    job = event.job
    if event.type == pbs.EXECJOB_BEGIN:
        notify(job, ["start"], share(job))
    elif event.type == pbs.EXECJOB_LAUNCH:
        launch(event)
    elif event.type == pbs.EXECJOB_ATTACH:
        # As the owner: PBS has not yet checked whose process it is.
        join(event, ["attach", str(event.pid)], {}, job.euser)
    elif event.type == pbs.EXECJOB_POSTSUSPEND:
        notify(job, ["suspended"])
    elif event.type == pbs.EXECJOB_PRERESUME:
        notify(job, ["resumed"])
    elif event.type == pbs.EXECJOB_PRETERM and job.in_ms_mom():
        # The other hosts get this event at the end of every job.
        notify(job, ["deleted"])
    elif event.type == pbs.EXECJOB_EPILOGUE:
        text = notify(job, ["end", "summary" if job.in_ms_mom() else "if-killed"], ending(job)).stderr
        # By now an interactive job's terminal is closed, or another session's.
        if not job.interactive:
            tell(job, text)
    elif event.type in (pbs.EXECJOB_END, pbs.EXECJOB_ABORT):
        notify(job, ["end", "if-killed"], ending(job))


def main():
    event = pbs.event()
    try:
        handle(event)
    except Exception as error:
        # To PBS an exception is a rejection, and may cost the cluster a node.
        log(event.job, "the hook failed: %r" % error)
        if event.type in (pbs.EXECJOB_LAUNCH, pbs.EXECJOB_ATTACH) and os.path.exists(REQUIRED):
            tell(event.job, b"cgwarden: job not started: its node is at fault: submit it again, and tell the admins\n")
            reject(event, "cgwarden is required, and its hook failed")
    event.accept()


main()
