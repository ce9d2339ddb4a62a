/* Prints what the agent sends. */
#pragma once

void print(int fd, const char *at, const char *end);

/*
 * Prints part of a long answer while more is to come. The agent bears only 10 s of delay by a launcher, so once the
 * reader has taken half of that, as a pager does, the rest waits in a nameless file in TMPDIR.
 */
void stream(const char *at, const char *end);

/* Prints what waits. */
void finish_stream(void);
