# Plans, state and outputs.

# show ARG... runs terraform for an assertion. Unless it fails, it is not the last program.
show() {
  kept_status=$status kept_input=$input kept_environment=$environment input=''
  mv "$top/stdout" "$top/kept-stdout" && mv "$top/stderr" "$top/kept-stderr" || exit
  setenv TF_CLI_ARGS=-no-color TF_CLI_ARGS_show= TF_CLI_ARGS_output=
  start terraform "$@"
  await $jobs
  [ -z "$hung" ] || fail hang "terraform $* did not end"
  if [ "$status" != 0 ]; then
    cat "$top/stderr"
    fail unjudged "terraform $* failed"
  fi
  mv "$top/stdout" "$top/document" && mv "$top/kept-stdout" "$top/stdout" && mv "$top/kept-stderr" "$top/stderr" || exit
  status=$kept_status input=$kept_input environment=$kept_environment
}

# examine CHECK ADDRESS KEYS VALUE, where KEYS and VALUE are JSON.
examine() {
  export REPRO_ADDRESS="${2-}" REPRO_KEYS="${3:-[]}" REPRO_VALUE="${4-}"
  if [ "$1" = query ]; then checks=${query_awk-}; else checks=$documents_awk; fi
  ask_awk "$top/document" -v "check=$1" -v "negated=$prefix" "$text_awk$json_awk$checks"
  expect $? 'the assertion holds'
}

in_state() {
  case $2 in
  output.*) show ${chdir:+"$chdir"} output -json ;;
  *) show ${chdir:+"$chdir"} show -json ;;
  esac
  examine "$@"
}

in_plan() {
  [ -n "$saved_plan" ] || fail unjudged 'no step has saved a plan with -out'
  [ -n "$(find "$saved_path" -newer "$top/old" 2>/dev/null)" ] || fail unjudged "the plan $saved_plan was not saved"
  if [ "$saved_folder" = "$PWD" ]; then
    show show -json "$saved_plan"
  else
    show "-chdir=$saved_folder" show -json "$saved_plan"
  fi
  examine "$@"
}

in_plan_file() {
  show ${chdir:+"$chdir"} show -json "$1"
  shift
  examine "$@"
}
