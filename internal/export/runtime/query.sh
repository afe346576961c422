# Queries. examine takes them as: query each|slurp TREE [VALUE].

in_file() {
  cat "$(source_of "$1")" >"$top/document" || fail file "cannot read $1"
  case $1 in stdout | stderr) source=stream ;; *) source=file ;; esac
  shift
  examine "$@"
}
