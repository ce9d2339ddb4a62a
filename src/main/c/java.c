/* Starting Java: in place of the launcher, or as an agent in the background. */
#include "launcher.h"
#include "user.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OLDEST_JAVA = 17, WARNS_OF_VFORK = 25 };

static const char *const paths[] = {"CGWARDEN_SOCKET", "CGWARDEN_CONFIG", "JAVA_HOME"};

/* The path in a variable, or null. */
static const char *absolute(const char *variable) {
    const char *path = getenv(variable);
    return !path || !*path ? NULL : *path == '/' ? path : text("%s/%s", getcwd(NULL, 0), path);
}

static int java_version(const char *home) {
    FILE *release = home ? fopen(text("%s/release", home), "re") : NULL;
    int version = 0;
    for (char line[256]; release && fgets(line, sizeof line, release);)
        sscanf(line, "JAVA_VERSION=\"%d", &version);
    if (release)
        fclose(release);
    return version;
}

static bool is_recent_java(const char *home) {
    return java_version(home) >= OLDEST_JAVA && home[0] == '/' && !access(text("%s/bin/java", home), X_OK);
}

const char *java_home(void) {
    if (is_recent_java(getenv("JAVA_HOME")))
        return getenv("JAVA_HOME");
    char *usual = realpath("/usr/bin/java", NULL);
    if (usual && is_recent_java(usual = dirname(dirname(usual))))
        return usual;
    struct dirent **others;
    for (int i = 0, count = scandir("/usr/lib/jvm", &others, NULL, versionsort); i < count; i++) {
        const char *home = text("/usr/lib/jvm/%s", others[i]->d_name);
        if (is_recent_java(home))
            return home;
    }
    fail(REFUSED, "no Java %d or later is installed: install one, or set JAVA_HOME", OLDEST_JAVA);
}

void become_java(char **words) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        fail(REFUSED, "cannot find its own file: %m; mount /proc");
    const char *lib = text("%s/lib", dirname(dirname(self)));
    const char *home = java_home();
    /* Java's own way to start a program needs its jspawnhelper, which an update replaces under a running agent. */
    const char *launch = java_version(home) < WARNS_OF_VFORK ? "VFORK" : "FORK";
    const char *archive = text("%s/local.jsa", lib);
    if (access(archive, R_OK))
        archive = text("%s/cgwarden.jsa", lib);
    const struct own_agent *own = own_agent() ? own_agent() : &(struct own_agent){"", "", "", ""};
    /* If the named archive were missing, the JVM would not use the JDK's default archive either. */
    char *head[] = {text("%s/bin/java", home),
                    text("@%s/jvm.options", lib),
                    access(archive, R_OK) ? "-Xshare:auto" : text("-XX:SharedArchiveFile=%s", archive),
                    text("-Djffi.boot.library.path=%s/jni", lib),
                    text("-Djdk.lang.Process.launchMechanism=%s", launch),
                    text("-Dcgwarden.user.runtime=%s", own->runtime_dir),
                    text("-Dcgwarden.user.config=%s", own->config),
                    text("-Dcgwarden.user.state=%s", own->state_dir),
                    "-jar",
                    "cgwarden.jar"};
    /* The class archive fits only a jar of the same name, wherever the tree has been moved. */
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (absolute(paths[i]))
            setenv(paths[i], absolute(paths[i]), 1);
    if (access(head[1] + 1, R_OK) || chdir(lib))
        fail(REFUSED, "cannot read %s: %m; keep bin and lib side by side", head[1] + 1);
    size_t count = 0;
    while (words[count])
        count++;
    char **arguments = calloc(1, sizeof head + (count + 1) * sizeof *words);
    if (!arguments)
        fail(REFUSED, "out of memory: raise ulimit -v");
    memcpy(mempcpy(arguments, head, sizeof head), words, count * sizeof *words);
    const char *callers[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"};
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        unsetenv(callers[i]);
    setenv("LC_ALL", "C.UTF-8", 1);
    setenv("MALLOC_ARENA_MAX", "1", 1);
    /* With this threshold, the JIT compiler's scratch memory goes back to the kernel when it is freed. */
    setenv("MALLOC_MMAP_THRESHOLD_", "30000", 1);
    /* Jobs read their own cgroups, and the agent must hear signals that its caller ignores. */
    umask(022);
    if (count > 0 && !strcmp(words[0], "agent"))
        signal(SIGHUP, SIG_DFL), signal(SIGTERM, SIG_DFL);
    execv(arguments[0], arguments);
    fail(REFUSED, "cannot run %s: %m; set JAVA_HOME", arguments[0]);
}

/* The agent serves every later caller, so it inherits nothing from this caller but the paths of its files. */
static _Noreturn void become_agent(int errors) {
    char *kept[5] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"};
    for (size_t i = 0, count = 1; i < sizeof paths / sizeof *paths; i++)
        if (absolute(paths[i]))
            kept[count++] = text("%s=%s", paths[i], absolute(paths[i]));
    environ = kept;
    dup2(errors, STDERR_FILENO);
    fcntl(STDERR_FILENO, F_SETFD, 0);
    for (int fd = STDIN_FILENO; fd < STDERR_FILENO; fd++)
        close(fd), open("/dev/null", O_RDWR);
    close_descriptors(STDERR_FILENO + 1, -1);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    const int limits[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i], &limit) == 0)
            setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    char every_cpu[2048];
    sched_setaffinity(0, sizeof every_cpu, memset(every_cpu, 0xff, sizeof every_cpu));
    if (chdir("/"))
        fail(REFUSED, "cannot change to /: %m");
    become_java((char *[]){"agent", "--on-demand", NULL});
}

static bool agent_is_there(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, socket_path(), sizeof address.sun_path - 1);
    int resident = open(text("%s.resident", socket_path()), O_RDONLY | O_CLOEXEC);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool there = (resident >= 0 && flock(resident, LOCK_SH | LOCK_NB)) ||
                 !connect(probe, (struct sockaddr *)&address, sizeof address);
    close(resident), close(probe);
    return there;
}

void start_agent(void) {
    static int silent_failures;
    /* Of many launchers that find no agent, one starts it and the others wait here. */
    mode_t callers_umask = umask(022);
    mkdir(dirname(text("%s", socket_path())), 0755);
    umask(callers_umask);
    int lock = open(text("%s.start", socket_path()), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600), errors[2];
    if (lock < 0 || flock(lock, LOCK_EX))
        fail(REFUSED, "cannot start an agent at %s: %m; set CGWARDEN_SOCKET", socket_path());
    if (!agent_is_there()) {
        pid_t between = pipe2(errors, O_CLOEXEC) ? -1 : fork();
        if (between < 0)
            fail(REFUSED, "cannot start an agent: %m; check ulimit -u and -n");
        if (between == 0) {
            if (setsid() > 0 && fork() == 0)
                become_agent(errors[1]);
            _exit(0);
        }
        close(errors[1]);
        waitpid(between, NULL, 0);
        /* The agent closes this pipe when it listens. Until then it writes only why it cannot. */
        char message[1024];
        size_t length = 0;
        for (ssize_t got; (got = read(errors[0], message + length, sizeof message - 1 - length)) > 0;)
            length += (size_t)got;
        message[length] = 0;
        close(errors[0]);
        if (!agent_is_there() && (length > 0 || ++silent_failures > 2)) {
            const char *own = strstr(message, "cgwarden: ");
            if (own)
                fail(REFUSED, "%.*s", (int)strcspn(own + 10, "\n"), own + 10);
            fail(REFUSED, "the agent did not start: run `cgwarden agent` to see why");
        }
    }
    close(lock);
}
