/*
 * Version 1 of the conversation with the agent. A frame is a type byte, a big-endian length of four bytes and a
 * payload, whose fields each end with a zero byte. A frame of an unknown type is skipped.
 *
 * A connection carries one request, and the kernel tells the agent who is calling. `run` and `exec` make up to three
 * requests: `command` asks for the job, `join` puts the child in it, and `ended` reports the child's status.
 *
 * The launcher sends:
 *   Q  the request: version, kind, request id, time of first sending, flags, words
 *   A  the answer to G: NAME=value for each variable that is set
 *
 * The agent sends:
 *   G  send the variables with these names
 *   O  print these bytes on standard output
 *   E  print these bytes on standard error
 *   V  set this variable for the command
 *   U  become this user, with this group and these groups
 *   W  start another agent if this one dies
 *   B  create the child in this cgroup
 *   T  the child may enter another cgroup by writing to this file
 *   J  the child need not ask to join if it gets into all of those cgroups, and then finds no sticky bit on this
 *      directory. The launcher names such a child in a request `born`. Sent only if the request has the flag b
 *
 * The agent's last frame is one of these:
 *   X  exit with this status
 *   S  fork a child, with this handle
 *   P  run the command
 *   L  the request was not served, because the user's share of the agent is used up; with the cause
 *
 * If the connection is cut, the launcher sends its request again for 10 s, and then exits with 69. If the request is
 * turned away, the launcher sends it again for 20 s, and then exits with 125. The difference matters: on 69 a hook
 * lets its job run without limits, so any failure that a job's owner can cause must end in 125. The launcher exits
 * with 69 at once if it may not open the socket, or if it serves a hook and the listener does not show as root.
 *
 * After each 5 s of silence the launcher knocks: it sends an empty frame K on a second connection. Every agent refuses
 * that at once, like any frame but Q, and so shows that it is alive. The launcher gives up if a knock gets no answer
 * for 5 s, and gives up on a live agent after 5 minutes. For `ended` it waits 60 s, through silence or refusals.
 *
 * A person waits for `login`, so the launcher then knocks after 1 s and gives up 2 s later. If the agent has gone, only
 * the logins of the next 3 s or so wait for it.
 *
 * A launcher withdraws its request by closing the connection. Only `end` and `ended` are still served after that.
 */
#pragma once

#include "launcher.h"

enum absence { GIVE_UP, WAIT_FOR_RESTART, WAIT_FOR_AGENT, START_AGENT };

struct answer {
    char last;  /* X, S, P or L; 0 if no agent answered */
    int denial; /* errno, if none answered because this process may not open the socket */
    char *field;
    pid_t watched_agent; /* or 0 */
    char *birthplace;    /* or null */
    char *task_files[16];
    size_t task_file_count;
    char *gate; /* or null */
};

/*
 * Sends a request, again if need be. Once the answer is whole, prints it and applies it. Only queries use GIVE_UP. A
 * query's long output is printed as it comes, and this function exits if such output is cut off.
 */
struct answer ask(const char *kind, char **words, size_t count, bool has_command, enum absence absence);

/* Exits if no agent answered, or the request was turned away. */
void fail_unless_served(const struct answer *answer);

/* Runs the command in the job that the answer names, and returns the status to exit with. */
int run_command(char **command, const struct answer *job, bool may_start_agent);
