# Programs. Each is a job with a folder for its output, its status and the timer that waits on it.

forget_output() {
  status=0 crashed='' hung=''
  : >"$top/stdout" && : >"$top/stderr" || exit
}

kill_tree() {
  # shellcheck disable=SC2046 # one word for each process
  kill -s KILL $(ps -A -o pid= -o ppid= | awk -v root="$1" '
    function visit(pid, child) { print pid; for (child in parent) if (parent[child] == pid) visit(child) }
    { parent[$1] = $2 }
    END { visit(root) }') 2>/dev/null
}

kill_job() {
  until [ -s "$top/$1/pid" ] || [ -s "$top/$1/status" ]; do sleep 1; done
  [ -s "$top/$1/status" ] || kill_tree "$(cat "$top/$1/pid")"
}

start() {
  search=$temp/bin:$(var PATH)
  program=$(look_up "$1" "$search") || fail setup "there is no program $1"
  shift
  jobs=$((jobs + 1))
  job=$top/$jobs
  mkdir "$job" && printf %s "$prefix" >"$job/prefix" && printf %s "${saves-}" >"$job/saves" || exit
  saves=''
  case $program in "$temp"/bin/*) : >"$job/core" ;; esac
  set -- "PATH=$search" "PWD=$PWD" "$program" "$@"
  if [ -n "$legacy" ] && [ -n "${REPRO_PLUGIN_DIR-}" ]; then
    set -- "TF_CLI_ARGS_init=-get-plugins=false $(var TF_CLI_ARGS_init)" "$@"
  fi
  (
    eval "set -- $environment \"\$@\""
    env -i "$@" <"${input:-/dev/null}" >"$job/stdout" 2>"$job/stderr" &
    echo $! >"$job/pid"
    wait $!
    echo $? >"$job/status"
    [ ! -s "$job/timer" ] || kill -s KILL "$(cat "$job/timer")"
  ) >/dev/null 2>&1 &
  echo $! >"$job/watcher"
  input=''
}

# await JOB waits as long as a step may take, and makes the job the last program.
await() {
  job=$top/$1 hung='' crashed='' signal=''
  {
    sleep "$timeout" >/dev/null &
    timer=$!
    echo $timer >"$job/timer"
    [ ! -s "$job/status" ] || kill -s KILL $timer
    wait $timer
    slept=$?
    rm -f "$job/timer"
    if [ ! -s "$job/status" ]; then
      [ $slept != 0 ] || hung=1
      kill_job "$1"
    fi
    wait "$(cat "$job/watcher")"
  } 2>/dev/null
  read -r status <"$job/status" && cp "$job/stdout" "$job/stderr" "$top" || exit
  [ $slept = 0 ] || [ $slept -gt 128 ] || fail setup 'sleep failed, so there is no time limit'
  # A shell goes on after a command has failed, so a step that succeeds may tell of a fault too.
  { cat "$top/stdout" && echo && cat "$top/stderr" && echo && { [ -f "$job/core" ] || echo "exit status $status"; }; } >"$top/output" || exit
  if ask_awk "$top/output" -v "re=$machine_faults" "$text_awk"'
    END { text = tolower(flatten(text)); if (re != "" && match(text, re)) print substr(text, RSTART, RLENGTH); answer(RSTART > 0) }'; then
    fault=$(cat "$top/answer")
  fi
  if grep -qi 'permission denied' "$top/output"; then denied=1; fi
  if [ "$status" = 0 ]; then
    hung=''
    return
  fi
  any_failed="$any_failed $status "
  if [ "$status" -gt 128 ] && [ "$status" -lt 160 ]; then signal=$(kill -l "$status"); fi
  case $signal in SEGV | ABRT | BUS | ILL | FPE) crashed=1 ;; esac
  if [ -z "$hung" ] && ask_awk "$top/stderr" -v "status=$status" "$text_awk"' END { answer(crashed(text, status)) }'; then
    crashed=1
  fi
}

# finish JOB says whether the job ended as the script demands.
finish() {
  await "$1"
  cat "$top/stdout" "$top/stderr"
  [ ! -s "$job/saves" ] || plan_failures="$plan_failures|$(cat "$job/saves")|$status"
  [ -z "$hung" ] || fail hang "no end after $timeout s, the time limit of a step"
  [ -z "$crashed" ] || fail crash "the program crashed (exit status $status)"
  [ -z "$signal" ] || [ -f "$job/signalled" ] || fail killed "the program was ended by SIG$signal"
  case $status$(cat "$job/prefix") in
  '0!') fail success 'the program succeeded, but it should have failed' ;;
  0 | *[!0-9]) ;;
  *) fail exit "the program failed (exit status $status)" ;;
  esac
  # An init that could not get something passes under ! or ? only if its output is then checked.
  if [ "$status" != 0 ] && printed "$not_fetched"; then excused=$place; fi
  [ -z "$signal" ] || status=-1
}

# note_program watches a step for its -chdir and for the plan that it saves.
note_program() {
  case $1 in terraform | tofu) ;; *) return ;; esac
  case ${2-} in version | -version | --version) return ;; esac
  chdir='' folder=$PWD planning=''
  case ${2-} in -chdir=*) chdir=$2 folder=$(absolute "${2#*=}") ;; esac
  while [ $# -gt 0 ]; do
    case $planning$1 in
    plan) planning=+ ;;
    +-out=?* | +--out=?*) note_plan "${1#*=}" ;;
    +-out | +--out) note_plan "${2-}" ;;
    esac
    shift
  done
}

# A plan that is there already is made old, so that it is not taken for this step's.
note_plan() {
  saved_folder=$folder saved_plan=$1
  case $1 in /*) saved_path=$1 ;; *) saved_path=$folder/$1 ;; esac
  saves=$saved_path
  touch -t 200001010000 "$top/old" && touch -c -r "$top/old" "$saved_path"
}

run() {
  [ -z "$excused" ] || conclude $NO_VERDICT ''
  note_program "$@"
  start "$@"
  finish $jobs
  check_pins
}

# pinned NAME VERSION...: a provider that init has installed is one of these versions.
pinned() {
  name=$1
  shift
  found=$(find "$WORK" -path '*/.terraform/*' \( -path "*/$name/[0-9]*" -o -name "terraform-provider-${name}_v*" \) -prune -print |
    sed -e 's|.*/||' -e 's/^terraform-provider-.*_v//' -e 's/_x[0-9]*$//')
  for installed in $found; do
    case " $* " in
    *" $installed "*) ;;
    *) fail setup "init chose $name $installed and the scenario pins $*; constrain its version, or use a mirror" ;;
    esac
  done
}
