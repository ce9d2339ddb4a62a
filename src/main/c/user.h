/* An ordinary user's own agent, on a host where root has set none up. */
#pragma once

#include "launcher.h"

struct own_agent {
    const char *runtime_dir, *socket, *config, *state_dir;
};

/* Decides whether this command goes to the caller's own agent. Call it once, before the other functions here. */
void choose_agent(char **words);

/* Null if the command goes to root's agent. */
const struct own_agent *own_agent(void);

/* Whether the words say --hook. A hook runs its job untouched on status 69, and fails it on 125. */
bool serves_hook(void);

/* Exits with the remedy if the caller would need an agent of their own, and cannot have one. */
void fail_if_no_agent_can_be_had(void);
