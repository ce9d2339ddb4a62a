/* The launcher passes a command to the agent, so that no JVM has to start for a job. It holds no policy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { NO_AGENT = 69, REFUSED = 125, CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

/* Prints one line and exits. */
_Noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Formats a new string. It never returns null. Nobody frees the strings, because the launcher makes few. */
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

long long monotonic_nanos(void);
const char *socket_path(void);

/* Closes every descriptor from `first` on, except `kept`. */
void close_descriptors(int first, int kept);

/* The Java that the launcher starts. If there is none, exits with a message. */
const char *java_home(void);

_Noreturn void become_java(char **words);

/* Returns once an agent listens, or a resident agent is about to. If none can start, exits with the agent's message. */
void start_agent(void);
