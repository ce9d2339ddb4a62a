# shellcheck shell=bash
# For hooks that run beneath an sshd of Grid Engine's, which gets none of the variables that name its job.

# find_shepherd PID: whether a shepherd started that process. If so, sets the variables that name the job, as Grid
# Engine would for a hook. Also sets cgw_spool to the shepherd's directory and cgw_job_spool to the job's. The two
# differ for a task of a parallel job.
find_shepherd() {
  local cgw_pid=$1 cgw_about _
  # A site may have put a wrapper or two between them.
  for _ in 1 2 3; do
    [[ $(<"/proc/$cgw_pid/status") =~ $'\nPPid:\t'([[:digit:]]+) ]] || return 1
    cgw_pid=${BASH_REMATCH[1]}
    cgw_about=$(<"/proc/$cgw_pid/status")
    if [[ $cgw_about == $'Name:\tsge_shepherd\n'*$'\nUid:\t0\t'* ]]; then
      name_job_of "$cgw_pid"
      return
    fi
  done
  return 1
} 2>/dev/null

name_job_of() {
  cgw_spool=$(/bin/readlink "/proc/$1/cwd")
  # The owner can add lines to the settings, but cannot choose the directory.
  [[ $cgw_spool =~ ^(.*/active_jobs/([[:digit:]]+)\.([[:digit:]]+))(/[^/]+)?$ ]] || return 1
  # shellcheck disable=SC2034  # the hooks read it
  cgw_job_spool=${BASH_REMATCH[1]}
  export JOB_ID=${BASH_REMATCH[2]} SGE_TASK_ID=${BASH_REMATCH[3]}
  cgw_config=$'\n'$(<"$cgw_spool/config")
  if [[ $(setting ja_task_id) == 0 ]]; then SGE_TASK_ID=undefined; fi
  for_job gridengine "$JOB_ID" "$SGE_TASK_ID"
}

# setting KEY: prints the shepherd's value for it.
setting() { [[ $cgw_config =~ $'\n'$1=([^$'\n']*) ]] && printf %s "${BASH_REMATCH[1]}"; }

# Whether the sshd is to run a command through the queue's starter, as for qrsh with a command.
runs_starter() { [[ $(setting rsh_daemon) && $(setting starter_method) == */* ]]; }
