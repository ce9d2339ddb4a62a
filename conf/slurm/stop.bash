# shellcheck shell=bash disable=SC2154  # the Prolog sets cgw_said
# Stops a job that its Prolog has refused, and tells its owner why. A Prolog that failed would drain the node.

cgw_daemon=$(/bin/readlink "/proc/$PPID/exe")
export PATH=${cgw_daemon%/*/*}/bin:/usr/local/bin:/usr/bin:/bin
cgw_reason="cgwarden: job not started: ${cgw_said#cgwarden: }"

# If Slurm calls cgwarden's TaskProlog, that hook fails each task with the reason, and nothing more is needed.
cgw_hook=$(scontrol show config | sed -n 's/^TaskProlog *= //p')
if [[ -e $cgw_mark.refused && -f $cgw_hook ]] && grep -qsE '^[^#]*(task-prolog|was_refused)' "$cgw_hook"; then return; fi

# srun and salloc print this.
scontrol notify "$SLURM_JOB_ID" "$cgw_reason"

# A batch job has no output file yet. The owner chose the file's name, so the write has only the owner's rights.
cgw_row=$(scontrol show job "$SLURM_JOB_ID" | sed -n "/^JobId=$SLURM_JOB_ID /,/^$/p")
if [[ $cgw_row == *' BatchFlag='[1-9]* && $cgw_row == *"BatchHost=$SLURMD_NODENAME"$'\n'* ]]; then
  cgw_file=$(sed -n 's/^ *StdErr=//p' <<<"$cgw_row" | tail -n 1)
  timeout -s KILL 10 setpriv --reuid "$SLURM_JOB_UID" --regid "${SLURM_JOB_GID:-$(id -g "$SLURM_JOB_UID")}" --init-groups \
    env -i /usr/bin/tee -a -- "${cgw_file//%N/$SLURMD_NODENAME}" <<<"$cgw_reason" >/dev/null
fi

scancel "$SLURM_JOB_ID" || syslog 'runs although it is refused' 'scancel failed'
