"""The hook that an admin imports into OpenPBS. See cgwarden-openpbs(7).

PBS runs a copy, which outlives upgrades of cgwarden. So the hook only passes what PBS knows to conf/pbs/event on the
node. The hook must run on Python 3.6.
"""
import os
import pwd
import re
import subprocess
import time

import pbs

EVENT = "/usr/lib/cgwarden/conf/pbs/event"
REQUIRED = "/etc/cgwarden/required"

# Of the environment that the owner wrote, root's programs see only these variables.
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
WISHES = ("CGWARDEN_ON_OOM", "OMP_NUM_THREADS") + GPU_VARIABLES

ENVIRONMENT = b'pbs.event().env="""'
# The MoM ends a value at a line break, and takes blanks and triple quotes off its start and its end.
COMMAND_LINE = re.compile(br'pbs\.event\(\)\.(progname|argv\[[0-9]+\])=(?!\s|.*""")')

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
    """Adds text to the job's error output. Writes as the owner, who can make that path lead anywhere."""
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


def event_file(option):
    """The MoM gives the event in one file (-i), and takes the answer from another (-o)."""
    with open("/proc/self/cmdline", "rb") as file:
        words = file.read().split(b"\0")
    return words[words.index(option) + 1]


def read_launch():
    """The lines that hold the command, and the environment's variables, all in the MoM's own spelling."""
    with open(event_file(b"-i"), "rb") as file:
        command, _, rest = file.read().partition(b"\n" + ENVIRONMENT)
    text, _, after = rest.partition(b'"""\n')
    lines = command.split(b"\n")
    whole = after.startswith(b"pbs.") and all(COMMAND_LINE.match(line) for line in lines)
    return lines if whole else None, re.findall(br"(?s)(?:\\.|[^\\,])+", text)


def answer_launch(lines):
    """Answers the MoM directly, and ends the hook.

    If the answer went through PBS's Python module, and a variable had changed or was not UTF-8, PBS would write the
    job's whole environment to a log that all can read. In the second case PBS would also empty the environment.
    """
    with open(event_file(b"-o"), "wb") as file:
        file.write(b"\n".join(lines) + b"\n")
    os._exit(0)


def break_down():
    """Ends the hook with no answer, where the MoM could not read one back whole, as after a line break in an argument.

    The MoM then keeps the command and the environment that it had, and skips any later launch hook.
    """
    os._exit(1)


def accept(event, corrections=()):
    if event.type != pbs.EXECJOB_LAUNCH:
        event.accept()
    command, variables = read_launch()
    if command is None:
        break_down()
    for name, value in corrections:
        start = name.encode() + b"="
        right = start + value.replace(",", "\\,").encode()
        variables = [right if each.startswith(start) else each for each in variables]
    environment = ENVIRONMENT + b",".join(variables) + b'"""'
    answer_launch([b"pbs.event().accept=True", b"pbs.event().reject=False"] + command + [environment])


def reject(event, why):
    if event.type != pbs.EXECJOB_LAUNCH:
        event.reject(why)
    answer_launch([b"pbs.event().reject=True", b"pbs.event().accept=False", b"pbs.event().reject_msg=" + why.encode()])


def join(event, words, variables, user):
    answer = notify(event.job, words, variables, user)
    if answer.returncode != KILLED:
        tell(event.job, answer.stderr)
    if answer.returncode in (REFUSED, KILLED):
        reject(event, answer.stderr.decode("ascii", "ignore").split("\n")[0])
    return answer.stdout.decode()


def launch(event):
    """The hook's parent is about to become the job's script, or one of its tasks."""
    brought = (re.sub(r"(?s)\\(.)", r"\1", each.decode("utf-8", "replace")).partition("=") for each in read_launch()[1])
    wishes = {name: value for name, _, value in brought if name in WISHES}
    given = (line.split("=", 1) for line in join(event, ["launch", str(os.getppid())], wishes, None).splitlines())
    accept(event, [(name, value) for name, value in given if name in GPU_VARIABLES])


def handle(event):
    job = event.job
    if event.type == pbs.EXECJOB_BEGIN:
        notify(job, ["start"], share(job))
    elif event.type == pbs.EXECJOB_LAUNCH:
        launch(event)
    elif event.type == pbs.EXECJOB_ATTACH:
        # Ask as the owner, because PBS has not yet checked whose process this is.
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
    accept(event)


try:
    main()
except Exception:
    break_down()
