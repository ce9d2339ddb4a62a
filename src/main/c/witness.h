/* A signal does not say whether it was sent to one process or to many. The witness is a second child of the launcher,
 * in its process group and cgroups, that nobody has reason to signal alone: what it gets, the command gets too. */
#pragma once

#include <stdbool.h>

/* How far apart one sender's signals to the launcher and to the witness may arrive. */
enum { SWEEP_NANOS = 100 * 1000 * 1000 };

/* Every signal must be blocked, and `signals` a signalfd that does not block. If this fails, nothing is witnessed. */
void start_witness(int signals, char **command);

/* Lets the witness die meanwhile, so that end_witness need not wait for it. */
void dismiss_witness(void);

void end_witness(void);

/* Readable when `hear_witness` has work, or -1 if there is no witness. */
int witness_descriptor(void);

/* Notes what the witness has got. With `forget`, no signal waits to be matched with what it got earlier. */
void hear_witness(bool forget);

/* Drops what was too old to be matched at that time, lest it be counted with a later signal. */
void forget_expired(long long at);

/* When next a signal that the witness got becomes too old to be matched, or LLONG_MAX. */
long long next_expiry(long long after);

/* Whether the witness too got a signal that reached the launcher no earlier than `since`. Ask once for each. */
bool was_witnessed(int number, long long since);
