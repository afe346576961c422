# How the steps are run and judged. An attempt is one pass through the steps, in a subshell and a
# folder of its own. It ends with one of these statuses, which no slip of the shell gives.
OK=70 BUG=71 OTHER_FAILURE=72 NO_VERDICT=73 HANG=74

say() { printf '%s\n' "$*"; }

absolute() {
  case $1 in
  /*) say "$1" ;;
  *) say "$PWD/$1" ;;
  esac
}

# look_up PROGRAM PATH prints the file that runs. Unlike command -v, it knows no built-ins.
look_up() (
  case $1 in
  */*) [ -f "$1" ] && [ -x "$1" ] && absolute "$1"; exit ;;
  esac
  set -f
  IFS=:
  for folder in $2; do
    if [ -f "${folder:-.}/$1" ] && [ -x "${folder:-.}/$1" ]; then
      absolute "${folder:-.}/$1"
      exit 0
    fi
  done
  exit 1
)

# The programs' environment is a list apart from this shell's, so neither can disturb the other.
setenv() {
  for entry; do
    entries=$((entries + 1))
    eval "entry_$entries=\$entry"
    environment="$environment \"\$entry_$entries\""
  done
}

var() (
  name=$1 value=
  eval "set -- $environment"
  for entry; do
    case $entry in "$name"=*) value=${entry#*=} ;; esac
  done
  printf %s "$value"
)

set_up() {
  top=$temp/$1
  WORK=$top/work step_number=0 jobs=0 background='' entries=0 environment='' input='' prefix='' marked=''
  place='the set-up' fault='' chdir='' saved_plan='' legacy='' excused='' verbatim=''
  plan_failures='' any_failed='' denied='' failed_is_fine='' kills_before=$(oom_kills)
  mkdir "$top" "$WORK" "$top/home" "$top/tmp" && cd "$WORK" || exit
  forget_output
  setenv "WORK=$WORK" "HOME=$top/home" "TMPDIR=$top/tmp" "PATH=$PATH" \
    TF_CLI_ARGS=-no-color CHECKPOINT_DISABLE=1 AWS_EC2_METADATA_DISABLED=true
  [ -n "$faithful" ] || setenv TF_DISABLE_PLUGIN_TLS=1
  # Only what init needs to reach providers is inherited.
  [ -z "$cli_config" ] || setenv "TF_CLI_CONFIG_FILE=$cli_config"
  [ -z "$plugin_cache" ] || setenv "TF_PLUGIN_CACHE_DIR=$plugin_cache"
  if [ -d "$plugin_dir" ]; then
    mkdir "$top/home/.terraform.d" && ln -s "$plugin_dir" "$top/home/.terraform.d/plugins" || exit
  fi
  for name in HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR; do
    eval "[ -z \"\${$name-}\" ] || setenv \"$name=\$$name\""
  done
}

# copy brings in the named files only, so the state of a run by hand beside them does no harm.
copy() {
  for file; do
    mkdir -p "$(dirname "./$file")" && cat "$here/$file" >"./$file" || conclude $NO_VERDICT "cannot copy $file"
  done
}

# announce WORD... starts a step.
announce() {
  step_number=$((step_number + 1))
  place="step $step_number ($*)" verbatim=''
  say "> ${prefix:+$prefix }$*"
}

step() { announce "$@" && "$@"; }
check() { step "$@"; }
terraform() { announce terraform "$@" && run terraform "$@"; }

# not: the step must fail. may: it may fail. bug_unless: if the step fails, that is the bug.
not() { prefix='!'; "$@"; prefix=''; }
may() { prefix='?'; "$@"; prefix=''; }
bug_unless() { marked=1; "$@"; marked=''; }

oom_kills() { grep oom_kill /proc/vmstat 2>/dev/null; }

# look_at_machine finds the faults that leave no trace in the output.
look_at_machine() {
  # shellcheck disable=SC2046 # the words of df's last line
  set -- $(df -Pk "$top" | tail -n 1)
  if [ -n "$no_exec" ] && [ -n "$uses_providers$denied" ]; then
    fault="${6-$top} is mounted noexec, so no program in the run's folder can start; set TMPDIR to another folder"
  elif [ "${4:-$min_free_kb}" -lt "$min_free_kb" ] 2>/dev/null; then
    fault="$6 has only $4 kB free"
  elif [ "$(oom_kills)" != "$kills_before" ]; then
    fault='the kernel killed a process for want of memory'
  fi
}

conclude() {
  for job in $background; do kill_job "$job"; done
  if [ "$1" != $OK ] || [ -n "$any_failed" ]; then look_at_machine; fi
  if [ "$1" = $BUG ] && [ -n "$hung" ]; then set -- $HANG "$2"; fi
  if [ -n "$excused" ]; then
    set -- $NO_VERDICT "init could not get a provider or a module on $excused"
  elif [ -n "$fault" ]; then
    set -- $NO_VERDICT "the machine got in the way: $fault"
  fi
  say "$2" >"$temp/reason" || say "$2"
  exit "$1"
}

skip() { conclude $NO_VERDICT "the script says skip $*"; }
stop_here() { conclude $OK 'every line passed'; }

# fail KIND MESSAGE ends the attempt at a step that did not pass. It finds the facts that judge reads.
fail() {
  why="$place: $2" setup_failed='' timed_out='' file_failed='' accident='' unfetched='' unapproved='' symptom_holds='' guessed=''
  only_others='' only_quoted='' # the script has one release, and symptom discounts quoted configuration itself
  case $1 in
  setup) setup_failed=1 && judge ;;
  hang) timed_out=1 ;;
  file) file_failed=1 ;;
  killed | unjudged) accident=1 ;;
  esac
  { cat "$top/stdout" && echo && cat "$top/stderr"; } >"$top/output" || exit
  if [ "$status" != 0 ] && printed "$not_fetched"; then unfetched=1; fi
  if [ "$1" = exit ] && printed "$not_approved"; then unapproved=1; fi
  if symptom; then symptom_holds=1; fi
  # Only tfrepro can follow an error back to what its import guessed, so here any error may come from that.
  if [ -n "$has_guesses" ] && [ -z "$has_symptom$crashed" ] && [ "$status" != 0 ]; then
    guessed=1 why="$why; this may come from what tfrepro import guessed, so declare the symptom, or use tfrepro run"
  fi
  judge
}

# expect STATUS CLAIM is the end of every assertion. A STATUS of 0 says that the claim holds.
expect() {
  case $1$prefix in
  0 | '1!') ;;
  1) fail assertion "expected that $2" ;;
  '0!') fail assertion "unexpectedly, $2" ;;
  *) fail setup "cannot check whether $2" ;;
  esac
}

# ask_awk FILE ARG... runs awk on the bytes of FILE. Its program says yes, or no, through answer().
ask_awk() {
  file=$1
  shift
  [ -f "$file" ] && [ -r "$file" ] || fail setup "cannot read $file"
  { LC_ALL=C tr '\000' '\001' <"$file" && printf '\001'; } | LC_ALL=C awk "$@" >"$top/answer"
  answer=$?
  case $answer in
  10 | 11) return $((answer - 10)) ;;
  12) [ "$prefix" = '!' ] || fail assertion "$(cat "$top/answer")" ;;
  13) ;;
  *) fail setup 'awk failed' ;;
  esac
  fail unjudged "$(cat "$top/answer")"
}

# printed PATTERN looks at the last program's output, without colour, boxes and line breaks. Unless
# the line checks that very text, comments in the configuration that Terraform quotes do not count.
printed() {
  ask_awk "$top/output" -v "re=$1" -v "verbatim=$verbatim" "$text_awk"' END { answer(flatten(verbatim ? text : divide(text)) ~ re) }'
}

not_only_quoted() {
  [ -n "$verbatim" ] ||
    ask_awk "$top/output" -v "re=$1" "$text_awk"' END { divide(text); answer(quoted == "" || flatten(quoted) !~ re || flatten(unquoted) ~ re) }'
}

# release_in PRODUCT FROM BELOW...: the release is in one of the spans. A - leaves an end open.
release_in() {
  ask_awk "$temp/version" -v "spans=$*" -v "product=$product" -v "version=$version" "$text_awk$release_awk"
}

identify() {
  set_up probe
  place='terraform version'
  start terraform version
  await $jobs
  cp "$top/stdout" "$temp/version" || exit
  if [ "$status" != 0 ] || ! grep -E '^(Terraform|OpenTofu) v[0-9]+\.[0-9]+\.[0-9]' "$temp/version" >"$temp/release"; then
    cat "$top/stdout" "$top/stderr" >&2
    conclude $NO_VERDICT "$binary does not say which release it is; if it is a shim, set TERRAFORM to the real binary"
  fi
  stop_here
}

attempt() {
  set_up "$1"
  case $version in 0.12.*) legacy=1 ;; esac
  if [ -z "${REPRO_ANY_RELEASE-}" ] && ! required; then
    conclude $NO_VERDICT "the scenario requires $requires"
  fi
  files
  steps
  stop_here
}

# Only a wait lets a trap run at once, so each subshell is started in the background.
apart() {
  say 'the script broke off' >"$temp/reason"
  "$@" &
  running=$!
  wait $running
  outcome=$? running=''
}

leave() {
  trap '' HUP INT TERM PIPE
  [ -z "$running" ] || kill_tree "$running"
  if [ -n "$temp" ]; then
    chmod -R u+rwx "$temp" 2>/dev/null
    rm -rf "$temp"
  fi
  exit "$verdict"
}

# slowdown prints how many times longer a program takes now than on an idle machine, rounded up.
slowdown() {
  for _ in 1 2 3; do cat /proc/loadavg 2>/dev/null; done | awk -v "cores=$(getconf _NPROCESSORS_ONLN)" '
    { others += $4 - 1 }
    END { load = NR ? others / NR / cores : 0; print (load > 0.5 ? 1 + int(load + 0.999) : 1) }'
}

# confirm_hang NUMBER: where other programs keep the machine busy, a hang must show again with a
# time limit that is stretched to match.
confirm_hang() {
  factor=$(slowdown) usual=$timeout outcome=$BUG
  [ "$factor" -gt 1 ] || return
  [ "$factor" -le 10 ] || give_up 'a step ran out of time, but other programs keep the machine busy'
  timeout=$((usual * factor))
  apart attempt "$1-again"
  timeout=$usual
  [ $outcome = $HANG ] || give_up 'a step ran out of time only while other programs kept the machine busy'
  outcome=$BUG
}

give_up() {
  say "cannot tell: $1"
  exit 125
}

main() {
  verdict=125 temp='' running=''
  trap leave EXIT
  trap 'exit 125' HUP INT TERM PIPE
  unset CDPATH
  umask 022
  [ $# = 0 ] || give_up "$0 takes no argument; set TERRAFORM to name a binary"
  here=$(cd "$(dirname "$(absolute "$0")")/$files_folder" && pwd) || give_up 'the files are not beside the script'
  binary=$(look_up "${TERRAFORM:-terraform}" "$PATH") ||
    { [ -z "${TERRAFORM-}" ] && binary=$(look_up tofu "$PATH"); } ||
    give_up "there is no program ${TERRAFORM:-terraform}; put it on PATH, or set TERRAFORM to the binary"
  cli_config=${TF_CLI_CONFIG_FILE-} plugin_cache=${TF_PLUGIN_CACHE_DIR-}
  if [ -z "$cli_config" ] && [ -f "${HOME-}/.terraformrc" ]; then cli_config=$HOME/.terraformrc; fi
  [ -z "$cli_config" ] || cli_config=$(absolute "$cli_config")
  [ -z "$plugin_cache" ] || plugin_cache=$(absolute "$plugin_cache")
  plugin_dir=$(absolute "${REPRO_PLUGIN_DIR:-${HOME-}/.terraform.d/plugins}")

  # Providers put their sockets below this folder, and a socket's path must be short.
  base=$(absolute "${TMPDIR:-/tmp}")
  [ ${#base} -le 50 ] || base=/tmp
  base=$(cd "$base" && pwd -P) || give_up 'there is no temporary folder'
  tries=0
  until mkdir -m 700 "$base/repro$$.$tries" 2>/dev/null; do
    tries=$((tries + 1))
    [ $tries -lt 20 ] || give_up "cannot make a folder in $base"
  done
  temp=$base/repro$$.$tries
  mkdir "$temp/bin" && ln -s "$binary" "$temp/bin/terraform" && ln -s "$binary" "$temp/bin/tofu" || exit

  no_exec=''
  { echo : >"$temp/bin/can-run" && chmod +x "$temp/bin/can-run" && "$temp/bin/can-run"; } 2>/dev/null || no_exec=1

  version=''
  apart identify
  [ $outcome = $OK ] || give_up "$(cat "$temp/reason")"
  read -r product version _ <"$temp/release"
  version=${version#v}
  say "$product v$version"

  # One bug is the verdict. Short of that, an attempt that could not be judged may have hidden it.
  attempts=0 passed='' doubt=''
  while [ $attempts -lt "$repeat" ]; do
    attempts=$((attempts + 1))
    [ "$repeat" = 1 ] || say "attempt $attempts of $repeat"
    apart attempt $attempts
    [ $outcome != $HANG ] || confirm_hang $attempts
    case $outcome in
    "$OK") passed=1 ;;
    "$BUG")
      say "bug: $(cat "$temp/reason")"
      verdict=1
      exit
      ;;
    *)
      doubt=$(cat "$temp/reason")
      [ $outcome = $OTHER_FAILURE ] || [ -n "$passed" ] || break
      ;;
    esac
    rm -rf "${temp:?}/$attempts" 2>/dev/null
  done
  [ -z "$doubt" ] && [ -n "$passed" ] || give_up "$doubt"
  say 'ok: every line passed'
  [ -z "$unconfirmed" ] || say 'not reproduced: the scenario is an unconfirmed draft, and may not show the bug on any release'
  verdict=0
}
