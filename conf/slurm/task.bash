# shellcheck shell=bash
# What the two task hooks share. Sets cgw_step to "batch", to the step's number, or to nothing.

# shellcheck source=../hooks.bash
. "${BASH_SOURCE[0]%/*/*}/hooks.bash"

# The parent's title, such as "slurmstepd: [8.batch]", is Slurm's word. The variable names another
# job in a heterogeneous step, and lies in an environment that the owner wrote.
cgw_step=
mapfile -d '' cgw_title 2>/dev/null <"/proc/$PPID/cmdline"
if [[ ${cgw_title[0]} =~ ^slurmstepd:\ \[([[:digit:]]+)\.([[:alnum:]]+) ]]; then
  export SLURM_JOB_ID=${BASH_REMATCH[1]}
  cgw_step=${BASH_REMATCH[2]}
elif [[ -z $SLURM_STEP_ID ]]; then
  # shellcheck disable=SC2034  # the hooks read it
  cgw_step='batch'
fi
for_job slurm "$SLURM_JOB_ID"
