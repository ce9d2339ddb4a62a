# shellcheck shell=bash
# What the two PAM hooks share. See cgwarden-logins(7).

# shellcheck source=../hooks.bash
. "${BASH_SOURCE[0]%/*/*}/hooks.bash" || return
# shellcheck source=../gridengine/shepherd.bash
. "${BASH_SOURCE[0]%/*/*}/gridengine/shepherd.bash" || return

is_exempt() { [[ ${PAM_USER:-root} == root ]] || is_disabled; }

# Whether Grid Engine started this sshd for a job of this user's.
is_gridengines() { find_shepherd "$PPID" && [[ $(setting job_owner) == "$PAM_USER" ]]; }

# ask_briefly ARGUMENT...: leaves the answer in cgw_said. Without the timeout, a login could wait minutes for a busy
# agent.
ask_briefly() { cgw_said=$(/usr/bin/timeout 15 "$cgw_program" "$@" --hook 2>&1); }

# syslog_login WHAT: logs what happened to the login, with the agent's answer as the cause.
syslog_login() {
  cgw_said=${cgw_said:-no answer came in time}
  /usr/bin/logger -t cgwarden -p daemon.warning -- "login of $PAM_USER $1: ${cgw_said#cgwarden: }" 2>/dev/null || true
}
