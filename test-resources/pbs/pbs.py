"""Stands in for the module that OpenPBS 23.06 gives its hooks, as far as cgwarden's hook uses it. See mom."""
import json
import os
import sys

for name in "begin launch attach postsuspend preresume preterm epilogue end abort".split():
    globals()["EXECJOB_" + name.upper()] = name

pbs_conf = {"PBS_HOME": os.environ["PBS_HOME"], "PBS_MOM_HOME": "", "PBS_EXEC": os.environ["PBS_HOME"]}

# Like the real one, it drops a line that names nothing, and so the rest of a value with a line break.
with open(sys.argv[sys.argv.index("-i") + 1], encoding="utf-8") as file:
    PREFIX = "pbs.event()."
    given = dict(line[len(PREFIX):].split("=", 1) for line in file.read().split("\n") if line.startswith(PREFIX))


class Resources:
    def __getitem__(self, name):
        return given.get("job." + name)


class Job:
    Resource_List = Resources()

    def __getattr__(self, name):
        return given.get("job." + name)

    def in_ms_mom(self):
        return "job.sister" not in given

    def stdout_file(self):
        return "%s/spool/%s.OU" % (pbs_conf["PBS_HOME"], self.id)

    def stderr_file(self):
        return "%s/spool/%s.ER" % (pbs_conf["PBS_HOME"], self.id)


class Event:
    type = given["type"]
    job = Job()
    pid = given.get("job.pid")
    variables = json.loads(given["env"])

    @property
    def env(self):
        # Raises, as the real one does, if a variable is not UTF-8.
        "".join(self.variables.values()).encode("utf-8")
        return self.variables

    def answer(self, **fields):
        try:
            self.env
        except UnicodeError:
            # The real one then breaks down, and the MoM goes on without the hook.
            sys.exit(1)
        print(json.dumps(fields))
        sys.exit(0)

    def accept(self):
        self.answer(env=self.variables, argv=[value for key, value in given.items() if key.startswith("argv[")])

    def reject(self, why):
        self.answer(rejected=why)


def event():
    return Event()


def get_local_nodename():
    return "node1"


def logjobmsg(job, text):
    print("%s;%s" % (job, text), file=sys.stderr)
