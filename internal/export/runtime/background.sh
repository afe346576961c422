# run_in_background NAME PROGRAM [ARG]... takes an empty NAME too.
run_in_background() {
  job_name=$1
  shift
  note_program "$@"
  start "$@"
  printf %s "$job_name" >"$job/name"
  background="$background $jobs"
  forget_output
}

# choose_jobs [NAME] divides the background jobs into the chosen and the others.
choose_jobs() {
  chosen='' others=''
  for each in $background; do
    if [ $# = 0 ] || [ "$1" = "$(cat "$top/$each/name")" ]; then chosen="$chosen $each"; else others="$others $each"; fi
  done
  [ $# = 0 ] || [ -n "$chosen" ] || fail setup "no background program is called $1"
}

wait_for() {
  choose_jobs "$@"
  forget_output
  for each in $chosen; do finish "$each"; done
  for stream in stdout stderr; do
    for each in $chosen; do cat "$top/$each/$stream"; done >"$top/$stream"
  done
  background=$others
}

kill_background() {
  choose_jobs "$@"
  for each in $chosen; do
    : >"$top/$each/signalled"
    kill_job "$each"
  done
}
