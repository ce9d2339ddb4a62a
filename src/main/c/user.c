#include "user.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static struct own_agent own;
static const char *obstacle;
static bool for_hook;

static bool is_set(const char *value) {
    return value && *value;
}

/* A path that cannot be examined counts as existing. */
static bool may_exist(const char *path) {
    return !lstat(path, &(struct stat){0}) || errno != ENOENT;
}

static bool is_callers(const char *path) {
    struct stat found;
    return path && !stat(path, &found) && found.st_uid == geteuid();
}

static bool host_is_set_up(void) {
    const char *config = getenv("CGWARDEN_CONFIG");
    return is_set(getenv("CGWARDEN_SOCKET")) || may_exist(socket_path()) || may_exist("/etc/cgwarden/cgwarden.conf") ||
           may_exist("/etc/cgwarden/conf.d") || (is_set(config) && may_exist(config) && !is_callers(config));
}

/*
 * Whether a person typed this command. Many hooks run as the job's owner, whose own agent must never answer them. So
 * the list holds no command that a hook uses.
 */
static bool is_for_people(char **words) {
    const char *const names[] = {"run",    "status",  "report", "history", "suggest", "kill",
                                 "update", "release", "reload", "explain", "check",   "agent"};
    bool listed = false;
    for (size_t i = 0; *words && i < sizeof names / sizeof *names; i++)
        listed |= !strcmp(*words, names[i]);
    for (; listed && *words && strcmp(*words, "--"); words++)
        listed = strncmp(*words, "--hook", 6) && strncmp(*words, "--from", 6);
    return listed;
}

/* XDG ignores a relative path. */
static const char *folder_in(const char *variable) {
    const char *path = getenv(variable);
    return path && *path == '/' ? path : NULL;
}

/* Without HOME the result is relative, and Java looks the account up, which a static program cannot. */
static const char *xdg_folder(const char *variable, const char *usual) {
    const char *home = folder_in("HOME");
    return folder_in(variable) ? folder_in(variable) : home ? text("%s/%s", home, usual) : usual;
}

/* Prefers systemd's directory, because under cron the variable is unset, and after su it names another user's. */
static const char *runtime_dir(void) {
    const char *usual = text("/run/user/%u", geteuid()), *named = folder_in("XDG_RUNTIME_DIR");
    return !is_callers(usual) && is_callers(named) ? named : usual;
}

void choose_agent(char **words) {
    for (char **word = words; *word && strcmp(*word, "--"); word++)
        for_hook |= !strcmp(*word, "--hook");
    if (geteuid() == 0 || !is_for_people(words) || host_is_set_up())
        return;
    if (access("/sys/fs/cgroup/cgroup.controllers", F_OK)) {
        if (!strcmp(*words, "run"))
            obstacle = text("no agent answers on %s, and without root cgwarden needs cgroup v2: use sudo, or boot with"
                            " systemd.unified_cgroup_hierarchy=1",
                            socket_path());
        return;
    }
    const char *runtime = runtime_dir();
    if (!is_callers(runtime)) {
        obstacle = text("no agent answers on %s, and you have no systemd of your own to give you cgroups: log in"
                        " directly and not by su, run `loginctl enable-linger`, or use sudo",
                        socket_path());
        if (!strcmp(*words, "agent"))
            return;
    }
    /* Hosts may share a home, but not their running jobs. */
    struct utsname host;
    uname(&host);
    own = (struct own_agent){.runtime_dir = runtime,
                             .socket = text("%s/cgwarden/agent.sock", runtime),
                             .config = text("%s/cgwarden/cgwarden.conf", xdg_folder("XDG_CONFIG_HOME", ".config")),
                             .state_dir =
                                 text("%s/cgwarden/%s", xdg_folder("XDG_STATE_HOME", ".local/state"), host.nodename)};
}

const struct own_agent *own_agent(void) {
    return own.socket ? &own : NULL;
}

bool serves_hook(void) {
    return for_hook;
}

void fail_if_no_agent_can_be_had(void) {
    if (obstacle)
        fail(NO_AGENT, "%s", obstacle);
}
