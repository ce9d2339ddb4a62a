/* Prints what the agent sends. */
#pragma once

void print(int fd, const char *at, const char *end);

/*
 * Prints part of a long answer while more is to come. The agent waits only 10 s for a launcher to read. So once the
 * reader of the output, such as a pager, has used half of that time, the rest goes to a nameless file in TMPDIR.
 */
void stream(const char *at, const char *end);

/* Prints the rest of the answer from that file. */
void finish_stream(void);
