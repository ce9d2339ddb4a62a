#include "wire.h"
#include "user.h"

#include "output.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { HEAD = 5, REQUEST_HEAD = 5, LONGEST_VALUE = 32768, RETRY_MILLIS = 25 };

/* The waits that wire.h describes. */
enum { KNOCK_SECONDS = 5, PATIENCE_SECONDS = 10, SHARE_SECONDS = 20, REPORT_SECONDS = 60, MOST_KNOCKS = 60 };
enum { LOGIN_KNOCK_SECONDS = 1, LOGIN_PATIENCE_SECONDS = 3 };
static int knock_seconds = KNOCK_SECONDS, patience_seconds = PATIENCE_SECONDS;

/* The agent binds its socket under a name that is four bytes longer. */
enum { LONGEST_PATH = 103 };

struct bytes {
    char *data;
    size_t length, capacity;
};

static void reserve(struct bytes *to, size_t more) {
    if (to->length + more > to->capacity) {
        to->capacity = 2 * (to->length + more);
        if (!(to->data = realloc(to->data, to->capacity)))
            fail(REFUSED, "out of memory: ask for less at a time");
    }
}

static void add_field(struct bytes *to, const char *field) {
    size_t size = strlen(field) + 1;
    if (to->length == 0)
        to->length = HEAD;
    reserve(to, size);
    memcpy(to->data + to->length, field, size);
    to->length += size;
}

/* Ignores a failure. It shows when the answer is read, and the answer may hold the reason. */
static void send_frame(int agent, char type, struct bytes *frame) {
    uint32_t length = htonl((uint32_t)(frame->length - HEAD));
    frame->data[0] = type;
    memcpy(frame->data + 1, &length, sizeof length);
    for (size_t done = 0; done < frame->length;) {
        ssize_t sent = send(agent, frame->data + done, frame->length - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            break;
        if (sent > 0)
            done += (size_t)sent;
    }
    free(frame->data);
}

static size_t payload_size(const char *frame) {
    uint32_t length;
    memcpy(&length, frame + 1, sizeof length);
    return ntohl(length);
}

static char *next_field(char **at, const char *end) {
    char *field = *at, *zero = memchr(field, 0, (size_t)(end - field));
    if (zero)
        *at = zero + 1;
    return zero ? field : NULL;
}

static void send_variables(int agent, char *at, const char *end) {
    struct bytes values = {0};
    add_field(&values, "");
    for (char *name; (name = next_field(&at, end));) {
        const char *value = getenv(name);
        if (value)
            add_field(&values, text("%s=%.*s", name, LONGEST_VALUE, value));
    }
    send_frame(agent, 'A', &values);
}

/* Returns -1 with errno if no agent listens. */
static int connect_to_agent(pid_t *pid) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(socket_path()) > LONGEST_PATH)
        fail(REFUSED, "CGWARDEN_SOCKET is too long: use a path of at most %d bytes", LONGEST_PATH);
    strcpy(address.sun_path, socket_path());
    int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (agent < 0)
        fail(REFUSED, "cannot make a socket: %m; raise ulimit -n");
    setsockopt(agent, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){patience_seconds, 0}, sizeof(struct timeval));
    setsockopt(agent, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){knock_seconds, 0}, sizeof(struct timeval));
    if (TEMP_FAILURE_RETRY(connect(agent, (struct sockaddr *)&address, sizeof address))) {
        int cause = errno;
        close(agent);
        return errno = cause, -1;
    }
    /*
     * Inside a user namespace, the host's root looks like any other outside user. The job is not at fault for that, so
     * a hook gets NO_AGENT.
     */
    struct ucred peer;
    if (getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        peer.uid != (own_agent() ? geteuid() : 0))
        fail(serves_hook() ? NO_AGENT : REFUSED,
             "what listens on %s does not run as %s, or a user namespace hides that, so it is not trusted: call from"
             " outside any container, and check CGWARDEN_SOCKET",
             socket_path(), own_agent() ? "you" : "root");
    *pid = peer.pid;
    return agent;
}

/* Whether the agent is alive: its event thread answers a knock, or the answer to the request arrives meanwhile. */
static bool stirs(int agent, int seconds) {
    int knock = connect_to_agent(&(pid_t){0});
    send(knock, "K\0\0\0\0", HEAD, MSG_NOSIGNAL);
    struct pollfd both[] = {{agent, POLLIN, 0}, {knock, POLLIN, 0}};
    bool stirred = TEMP_FAILURE_RETRY(poll(both, 2, seconds * 1000)) > 0;
    close(knock);
    return stirred;
}

enum { LONG_ANSWER = 256 << 10 };

/* Whether some of the answer is printed, so that it cannot be asked for again. */
static bool streaming;

/* Prints the output among the first `length` bytes and drops its frames. Returns the length of the other frames. */
static size_t pass_on(struct bytes *all, size_t length) {
    size_t kept = 0;
    for (size_t at = 0, size; at < length; at += size) {
        size = HEAD + payload_size(all->data + at);
        if (all->data[at] == 'O')
            stream(all->data + at + HEAD, all->data + at + size);
        else
            memmove(all->data + kept, all->data + at, size), kept += size;
    }
    memmove(all->data + kept, all->data + length, all->length - length);
    all->length -= length - kept;
    streaming = true;
    return kept;
}

enum reception { WHOLE, TURNED_AWAY, CUT_OFF, SILENT };

/*
 * Reads up to the last frame. Nothing is printed before that, except a query's long output. So a request that is sent
 * again prints its output only once.
 */
static enum reception receive(int agent, struct bytes *all, int silent_seconds, bool is_query) {
    int knocks = 0;
    for (size_t next = all->length = 0;;) {
        if (all->length >= next + HEAD && all->length >= next + HEAD + payload_size(all->data + next)) {
            char type = all->data[next], *payload = all->data + next + HEAD;
            next += HEAD + payload_size(all->data + next);
            if (type == 'G')
                send_variables(agent, payload, all->data + next);
            if (type == 'X' || type == 'S' || type == 'P' || type == 'L')
                return all->length = next, type == 'L' ? TURNED_AWAY : WHOLE;
            if (type == 'O' && is_query && (streaming || next > LONG_ANSWER))
                next = pass_on(all, next), knocks = 0;
            continue;
        }
        reserve(all, 2048);
        ssize_t got = read(agent, all->data + all->length, all->capacity - all->length);
        if (got > 0)
            all->length += (size_t)got;
        else if (got == 0 || (errno != EINTR && errno != EAGAIN))
            return CUT_OFF;
        else if (errno == EAGAIN && (++knocks == MOST_KNOCKS || !stirs(agent, silent_seconds - knock_seconds)))
            return SILENT;
    }
}

static void become_user(char *at, const char *end) {
    gid_t *ids = calloc((size_t)(end - at) + 2, sizeof *ids);
    size_t count = 0;
    for (char *id; ids && (id = next_field(&at, end));)
        ids[count++] = (gid_t)strtoul(id, NULL, 10);
    if (count < 2 || setgroups(count - 2, ids + 2) || setgid(ids[1]) || setuid(ids[0]))
        fail(REFUSED, "cannot become the job's owner: %m; run as root");
    free(ids);
}

static struct answer apply(struct bytes *all, pid_t agent) {
    struct answer answer = {0};
    for (char *frame = all->data, *end; frame < all->data + all->length; frame = end) {
        char type = *frame, *at = frame + HEAD;
        end = at + payload_size(frame);
        if (type == 'O' || type == 'E')
            print(type == 'O' ? STDOUT_FILENO : STDERR_FILENO, at, end);
        if (type == 'U')
            become_user(at, end);
        if (type == 'W')
            answer.watched_agent = agent;
        char *first = next_field(&at, end), *second = next_field(&at, end);
        if (type == 'V' && second)
            setenv(first, second, 1);
        if (type == 'J' && first)
            answer.gate = text("%s", first);
        if (type == 'B' && first)
            answer.birthplace = text("%s", first);
        if (type == 'T' && first && answer.task_file_count < sizeof answer.task_files / sizeof *answer.task_files)
            answer.task_files[answer.task_file_count++] = text("%s", first);
        if (end == all->data + all->length)
            answer.last = type, answer.field = text("%s", first ? first : "");
    }
    free(all->data);
    return answer;
}

/* A launcher and its child use the same id. */
static const char *request_id(void) {
    static const char *id;
    unsigned long long number;
    if (!id && getrandom(&number, sizeof number, 0) != sizeof number)
        fail(REFUSED, "cannot get random bytes: %m");
    return id ? id : (id = text("%016llx", number));
}

static void send_request(int agent, const char *const head[static REQUEST_HEAD], char **words, size_t count) {
    struct bytes request = {0};
    for (size_t i = 0; i < REQUEST_HEAD + count; i++)
        add_field(&request, i < REQUEST_HEAD ? head[i] : words[i - REQUEST_HEAD]);
    send_frame(agent, 'Q', &request);
}

/*
 * Whether the agent has been gone for so short a time that a login should wait for it. The first login that finds the
 * socket dead sets its sticky bit, which records the time in its ctime. The next agent makes a new socket.
 */
static bool may_be_restarting(void) {
    struct stat dead;
    if (lstat(socket_path(), &dead) || !S_ISSOCK(dead.st_mode))
        return false;
    if (!(dead.st_mode & S_ISVTX))
        return chmod(socket_path(), dead.st_mode | S_ISVTX) == 0;
    return time(NULL) - dead.st_ctime <= LOGIN_PATIENCE_SECONDS;
}

struct answer ask(const char *kind, char **words, size_t count, bool has_command, enum absence absence) {
    if (absence == WAIT_FOR_RESTART)
        knock_seconds = LOGIN_KNOCK_SECONDS, patience_seconds = LOGIN_PATIENCE_SECONDS;
    const long long second = 1000000000, patience = patience_seconds * second, first_sent = monotonic_nanos();
    /* The report of a command's end waits longer: it holds nothing up, and would otherwise be lost. */
    const bool reports = !strcmp(kind, "ended");
    long long deadline = first_sent + patience;
    struct bytes received = {0};
    int starts = 0, sendings = 0;
    pid_t last_agent = 0;
    /*
     * Always try once more after the deadline. Otherwise an owner could stop this process until the deadline has
     * passed, and the job would run without limits.
     */
    for (long long tried = first_sent;; tried = monotonic_nanos()) {
        pid_t pid;
        int agent = connect_to_agent(&pid);
        if (agent >= 0) {
            struct winsize window;
            const char *terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) ? "" : text("t%d", window.ws_col);
            const char *flags = text("b%s%s%s", terminal, has_command ? "c" : "", sendings ? "r" : "");
            const char *head[] = {"cgwarden/1", kind, request_id(), text("%lld", first_sent), flags};
            send_request(agent, head, words, count);
            enum reception reception =
                receive(agent, &received, reports ? REPORT_SECONDS : patience_seconds, absence == GIVE_UP);
            close(agent);
            if (streaming)
                finish_stream();
            if (streaming && reception != WHOLE)
                fail(REFUSED, "the agent's answer was cut off, and is incomplete: ask again");
            if (reception == WHOLE)
                return apply(&received, pid);
            if (reception == SILENT)
                break;
            long long now = monotonic_nanos();
            if (reception == TURNED_AWAY && now - first_sent > (reports ? REPORT_SECONDS : SHARE_SECONDS) * second)
                return apply(&received, pid);
            /* Each restart gets its own wait. */
            if (sendings++ == 0 || pid != last_agent || reception == TURNED_AWAY)
                deadline = now + patience;
            last_agent = pid;
        } else if ((errno == EACCES || errno == EPERM) && !sendings && !strcmp(kind, "command")) {
            return (struct answer){.denial = errno}; /* No agent that starts will change that. */
        } else if (absence == START_AGENT && (errno == ENOENT || errno == ECONNREFUSED)) {
            start_agent();
            if (++starts < 3)
                deadline = monotonic_nanos() + patience;
            if (starts == 1)
                continue;
        } else if (absence == GIVE_UP || errno == EAGAIN) {
            break; /* EAGAIN comes after a whole wait for an agent that accepts nobody. */
        } else if (errno == ENOENT && !sendings && !strcmp(kind, "command")) {
            break; /* An agent that restarts leaves its socket's name, so none is on its way. */
        } else if (absence == WAIT_FOR_RESTART && !may_be_restarting()) {
            break;
        }
        if (tried >= deadline)
            break;
        usleep(RETRY_MILLIS * 1000);
    }
    free(received.data);
    return (struct answer){0};
}

void fail_unless_served(const struct answer *answer) {
    if (answer->denial)
        fail(NO_AGENT,
             "this process may not open %s (%s): if SELinux or AppArmor is on, allow it as cgwarden-logins(7) says;"
             " else check the modes of the socket and its directories",
             socket_path(), strerror(answer->denial));
    if (!answer->last)
        fail(NO_AGENT, "no agent answers on %s: as root, start cgwarden.service or run `cgwarden agent`",
             socket_path());
    if (answer->last == 'L')
        fail(REFUSED, "turned away by the agent, because %s: end this user's other calls to it, and try again",
             answer->field);
}
