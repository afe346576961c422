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

# examine CHECK ADDRESS KEYS VALUE, where KEYS and VALUE are JSON. A query's document is first
# examined like any other, so that one which is not understood answers nothing.
examine() {
  export REPRO_ADDRESS="${2-}" REPRO_KEYS="${3:-[]}" REPRO_VALUE="${4-}"
  set -- -v "check=$1" -v "negated=$prefix" -v "version=$version" -v "source=$source" -v "plan_failed=${failed-}" -v "failed_is_fine=$failed_is_fine"
  failed_is_fine=''
  [ "$source" = file ] || [ "$source" = stream ] || ask_awk "$top/document" "$@" "$text_awk$json_awk$documents_awk"
  held=$?
  if [ "$2" = check=query ]; then
    ask_awk "$top/document" "$@" "$text_awk$json_awk${query_awk-}"
    held=$?
  fi
  expect $held 'the assertion holds'
}

in_state() {
  case $2 in
  output.*) source=outputs && show ${chdir:+"$chdir"} output -json ;;
  *) source=state && show ${chdir:+"$chdir"} show -json ;;
  esac
  examine "$@"
}

even_if_failed() { failed_is_fine=1 && "$@"; }

# in_plan FILE CHECK... reads the plan that was saved last if FILE is empty.
in_plan() {
  if [ -n "$1" ]; then
    plan=$1 plan_folder=$PWD
    [ -z "$chdir" ] || plan_folder=$(absolute "${chdir#*=}")
  else
    [ -n "$saved_plan" ] || fail unjudged 'no step has saved a plan with -out'
    [ -n "$(find "$saved_path" -newer "$top/old" 2>/dev/null)" ] || fail unjudged "the plan $saved_plan was not saved"
    plan=$saved_plan plan_folder=$saved_folder
  fi
  shift
  # failed is yes or no if a step was seen to save the plan, and else maybe if any step has failed.
  case $plan in /*) plan_path=$plan ;; *) plan_path=$plan_folder/$plan ;; esac
  case "${plan_failures##*"|$plan_path|"}|" in
  '1|'*) failed=yes ;;
  [0-9]*) failed=no ;;
  *) case $any_failed in *' 1 '*) failed=maybe ;; *) failed=no ;; esac ;;
  esac
  # Before 0.14 a plan has only the outputs' new values, which are compared with those in the state.
  case $1$version in plan-empty0.1[23].*)
    show output -json
    REPRO_OUTPUTS=$(cat "$top/document") && export REPRO_OUTPUTS
    ;;
  esac
  source=plan
  if [ "$plan_folder" = "$PWD" ]; then show show -json "$plan"; else show "-chdir=$plan_folder" show -json "$plan"; fi
  examine "$@"
}
