# diag any|error|warning COUNT PATTERN. A COUNT of 0 asks for at least one.
diag() {
  [ -n "$prefix" ] || excused=''
  { cat "$top/stdout" && printf '\002' && cat "$top/stderr"; } >"$top/streams" || exit
  ask_awk "$top/streams" -v "severity=$1" -v "count=$2" -v "re=$3" -v "trailer=$trailer" \
    -v "negated=$prefix" -v "status=$status" "$text_awk$json_awk$diag_awk"
  expect $? 'the diagnostics match'
}
