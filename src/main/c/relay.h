/* Passes on to the command each signal that reached the launcher and not the command. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Reads the signals that have come, and passes on those that are due. Returns the milliseconds after which it must be
 * called again, or -1. Sets `interrupted` on a Ctrl-C. */
int relay_signals(int signals, pid_t child, bool *interrupted);

/* Lets a blocked signal do to the launcher what it does by default. */
void act_by_default(int number);
