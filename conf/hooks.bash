# shellcheck shell=bash
# What the Slurm, Grid Engine, LSF, OpenPBS and PAM hooks share. See cgwarden-schedulers(7).
#
# Most hooks run in an environment that the job's owner wrote, and a starter must pass it on as it
# is. So they run under bash -p, name every program by its path, and keep to variables named cgw_*.

unset FUNCNEST CGWARDEN_SOCKET CGWARDEN_CONFIG

cgw_program=${BASH_SOURCE[0]%/*}/../bin/cgwarden
cgw_marks=/run/cgwarden-hooks

# for_job SCHEDULER NUMBER [TASK]: names the job that this hook was called for.
for_job() {
  cgw_from=$1
  cgw_job=${2//[^0123456789]/}.${3//[^0123456789]/}
  cgw_job=${cgw_job%.}
  # The prolog leaves these files for the job's later hooks:
  # MARK.seen says that the agent has started the job, and holds any notice for the owner.
  # MARK.refused says why the job may not run.
  # MARK.untouched spares the later hooks the wait for an agent that was down. It names the owner, who may then log in
  # although the agent knows nothing of the job.
  # MARK.job holds the variables with which the agent asks the scheduler about the job, so that the agent can remove the
  # marks if no epilog comes. It also shows to which attempt a new cgroup of Slurm's belongs.
  cgw_mark=$cgw_marks/$cgw_from-$cgw_job
}

is_disabled() { [[ -e /etc/cgwarden/disabled ]]; }

is_left_alone() { is_disabled || [[ -e $cgw_mark.untouched ]]; }

is_required() { [[ -e /etc/cgwarden/required ]]; }

# A node without syslog is no reason to fail a job.
syslog() {
  /usr/bin/logger -t cgwarden -p daemon.warning -- "$cgw_from job $cgw_job $1: ${2#cgwarden: }" 2>/dev/null || true
}

# ask COMMAND [ARGUMENT]...: runs cgwarden. The status is 0, 66 if there is no such job, or 69 if the node is at fault.
# Any other status means that the job is at fault.
ask() { (become "$@"); }

# As ask, but replaces this shell, which saves a process inside $(...).
become() {
  if [[ ! -x $cgw_program ]]; then
    echo "cgwarden: cannot run $cgw_program" >&2
    exit 69
  fi
  exec "$cgw_program" "$1" --hook --from "$cgw_from" "${@:2}"
}

blaming_the_node() { echo "node $HOSTNAME is at fault, not the job: submit it again, and tell the admins (${1#cgwarden: })"; }

remove_marks() { /bin/rm -f "$cgw_mark".{seen,refused,untouched,job} 2>/dev/null; }

mark_untouched() {
  case $cgw_from in
    slurm) printf %s "$SLURM_JOB_USER" ;;
    lsf) printf %s "$LSFUSER" ;;
    *) printf %s "$USER" ;;
  esac >"$cgw_mark.untouched"
}

mark_job() {
  case $cgw_from in
    slurm) set -- SLURM_JOB_ID SLURM_JOB_RESTART_COUNT SLURM_CONF SLURMD_NODENAME SLURM_JOB_SLUID ;;
    gridengine) set -- JOB_ID SGE_TASK_ID SGE_JOB_SPOOL_DIR ;;
    lsf) set -- LSB_JOBID LSB_JOBINDEX ;;
    pbs) set -- PBS_JOBID PBS_SERVER PBS_MOM_HOME ;;
  esac
  for cgw_name; do
    if [[ -n ${!cgw_name} ]]; then printf '%s=%s\0' "$cgw_name" "${!cgw_name}"; fi
  done >"$cgw_mark.job"
}

# For a prolog: starts the job. A failed prolog would cost the cluster a node, so a refusal goes into a mark, which the
# job's later hooks find. The function fails only if it cannot write that mark.
start_job() {
  umask 022
  trap '' XFSZ
  [[ -d $cgw_marks ]] || /bin/mkdir -p "$cgw_marks"
  if [[ -e $cgw_mark.job || -e $cgw_mark.seen || -e $cgw_mark.refused || -e $cgw_mark.untouched ]]; then remove_marks; fi
  mark_job
  if is_disabled; then
    mark_untouched
    return 0
  fi
  cgw_said=$(become start 2>&1 >/dev/null)
  cgw_status=$?
  if ((cgw_status == 0)); then
    printf '%s' "$cgw_said" >"$cgw_mark.seen"
  elif ((cgw_status == 69)) && ! is_required; then
    syslog 'runs untouched' "$cgw_said"
    mark_untouched
  else
    syslog 'is refused' "$cgw_said"
    if ((cgw_status == 69)); then cgw_said=$(blaming_the_node "$cgw_said"); fi
    printf '%s' "$cgw_said" >"$cgw_mark.refused"
    [[ -e $cgw_mark.refused ]] || return 1
  fi
  return 0
} >/dev/null 2>&1

# For an epilog: ends the job, and prints the kill reason or a short summary.
end_job() {
  trap '' XFSZ PIPE
  is_left_alone || [[ -e $cgw_mark.refused ]] || ask end --brief 2>/dev/null
  remove_marks
}

# Prints why the prolog refused the job, if it did.
was_refused() {
  [[ -e $cgw_mark.refused ]] || return 1
  cgw_said=$(<"$cgw_mark.refused")
  echo "cgwarden: job not started: ${cgw_said#cgwarden: }"
}

# Prints what the owner should know at the start, such as a request that was lowered.
print_notice() {
  if [[ -s $cgw_mark.seen ]]; then printf '%s\n' "$(<"$cgw_mark.seen")"; fi
}

# may_run_outside STATUS MESSAGE first|later: whether a process that could not join its job runs anyway.
may_run_outside() {
  case $1 in
    66) return 0 ;;
    69)
      # A later step of a job that no prolog saw belongs to a job that is older than the hooks.
      if is_required && [[ $3 == first || -e $cgw_mark.seen ]]; then
        syslog 'is refused' "$2"
        return 1
      fi
      syslog 'runs untouched' "$2"
      ;;
    *) return 1 ;;
  esac
}

# run_job first|later ARGV0 PROGRAM [ARGUMENT]...: for a starter. Runs the program inside the job, returns its status,
# and leaves any kill reason in cgw_said. If cgwarden does not hold the job, the shell executes the program directly. If
# the job is refused, the shell exits.
run_job() {
  is_left_alone && exec -a "$2" -- "${@:3}"
  was_refused >&2 && exit 125
  if [[ $1 == first ]]; then print_notice >&2; fi

  # The scheduler signals the whole process group, and the job must be the one to answer.
  trap : HUP INT QUIT TERM USR1 USR2 XCPU ALRM
  # A job may exit with any status. So the job prints <began>, which shows that it has run and must not run again.
  exec {cgw_out}>&1 {cgw_err}>&2
  cgw_said=$(
    [[ -x $cgw_program ]] || { ask exec 2>&1; exit; }
    exec "$cgw_program" exec --hook --from "$cgw_from" -- /bin/bash -p -c \
      "echo '<began>' >&2; exec 2>&$cgw_err $cgw_err>&- $cgw_out>&-; exec -a \"\$0\" -- \"\$@\"" \
      "${@:2}" 2>&1 >&"$cgw_out"
  )
  cgw_status=$?
  exec {cgw_out}>&- {cgw_err}>&-

  if [[ $cgw_said == *'<began>'* ]]; then
    cgw_said=${cgw_said##*'<began>'}
    cgw_said=${cgw_said#$'\n'}
    return "$cgw_status"
  fi
  may_run_outside "$cgw_status" "$cgw_said" "$1" && exec -a "$2" -- "${@:3}"
  printf '%s\n' "$cgw_said" >&2
  exit $((cgw_status == 69 || cgw_status == 0 ? 125 : cgw_status))
}
