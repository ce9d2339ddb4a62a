/*
 * A signal does not say whether it was sent to one process or to many. The witness tells the two apart. It is a second
 * child of the launcher, in the launcher's process group and cgroups. Nobody has a reason to signal the witness alone,
 * so a signal that reaches it has reached the command too.
 */
#pragma once

#include <stdbool.h>

/* How far apart one sender's signals to the launcher and to the witness may arrive. */
enum { SWEEP_NANOS = 100 * 1000 * 1000 };

/* Every signal must be blocked, and `signals` a signalfd that does not block. If this fails, nothing is witnessed. */
void start_witness(int signals, char **command);

/* Kills the witness early, so that end_witness need not wait for it to die. */
void dismiss_witness(void);

void end_witness(void);

/* Readable when `hear_witness` has work, or -1 if there is no witness. */
int witness_descriptor(void);

/*
 * Notes the signals that the witness has got. `forget` means that the launcher holds no signal to match with older
 * ones.
 */
void hear_witness(bool forget);

/* Drops the signals that were too old to match at that time, so that they are not counted with a later signal. */
void forget_expired(long long at);

/* The next time at which one of the witness's signals becomes too old to match, or LLONG_MAX. */
long long next_expiry(long long after);

/* Whether the witness too got a signal that reached the launcher no earlier than `since`. Ask once for each. */
bool was_witnessed(int number, long long since);
