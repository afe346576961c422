# Output and files.

# source_of NAME prints the file that holds stdout, stderr or NAME itself.
source_of() {
  case $1 in
  stdout | stderr) say "$top/$1" ;;
  *) absolute "$1" ;;
  esac
}

status_is() {
  [ "$status" = "$1" ]
  expect $? "the exit status is $1 (it is $status)"
}

stdin_from() {
  input=$top/stdin$jobs
  cat "$(source_of "$1")" >"$input" || fail file "cannot read $1"
}

# matches FILE PATTERN, and counted FILE N PATTERN, which counts line by line.
matches() {
  case $prefix$1 in stdout | stderr) excused='' ;; esac
  case $1 in stdout | stderr) verbatim=1 ;; esac
  [ -f "$(source_of "$1")" ] || no_file "$1"
  ask_awk "$(source_of "$1")" -v "re=$2" "$text_awk"' END { answer(text ~ re) }'
  expect $? "$1 matches"
}

counted() {
  case $1 in stdout | stderr) excused='' verbatim=1 ;; esac
  [ -f "$(source_of "$1")" ] || no_file "$1"
  ask_awk "$(source_of "$1")" -v "count=$2" -v "re=$3" "$text_awk"' END { answer(count_matches(text, re) == count + 0) }'
  expect $? "$1 has $2 matches"
}

exists() {
  for path; do
    [ -e "$path" ]
    expect $? "$path exists"
  done
}

exists_read_only() {
  for path; do
    exists "$path"
    [ "$prefix" = '!' ] || [ -z "$(find -L "$(absolute "$path")" -prune \( -perm -200 -o -perm -020 -o -perm -002 \))" ] ||
      fail assertion "$path exists but is writable"
  done
}

same_files() {
  [ -f "$(source_of "$1")" ] || no_file "$1"
  [ -f "$2" ] || fail unjudged "there is no file $2"
  cmp "$(source_of "$1")" "$(absolute "$2")"
  expect $? "$1 and $2 are equal"
}

# copy_to TARGET SOURCE...
copy_to() {
  target=$(absolute "$1")
  shift
  [ $# = 1 ] || [ -d "$target" ] || fail file "$target is not a folder"
  for path; do
    cp "$(source_of "$path")" "$target" || fail file "cannot copy $path"
  done
}

# rename is mv, but never moves a file into a folder.
rename() {
  [ ! -d "$2" ] || [ -h "$2" ] || fail file "$2 is a folder"
  [ ! -h "$2" ] || rm -f -- "$2"
  on_files mv -f -- "$1" "$2"
}

remove() {
  for path; do
    [ -h "$path" ] || chmod -R u+rwx "$(absolute "$path")" 2>/dev/null
    on_files rm -rf -- "$path"
  done
}

# link_to LINK TARGET
link_to() {
  [ ! -e "$1" ] || fail file "$1 exists"
  on_files ln -s -- "$2" "$1"
}

change_folder() { chdir='' && on_files cd "$(absolute "$1")"; }

# A missing file fails an assertion, and does not satisfy ! either.
no_file() {
  [ "$prefix" = '!' ] || fail assertion "there is no file $1"
  fail unjudged "there is no file $1"
}

on_files() { "$@" || fail file "$1 failed"; }

# rewrite PROGRAM FILE... passes each file through awk.
rewrite() {
  filter=$1
  shift
  for path; do
    LC_ALL=C awk "$filter" <"$path" >"$top/rewritten" && cat "$top/rewritten" >"$path" || fail file "cannot rewrite $path"
  done
}

unquote() { rewrite 'NR == 1 && !/^>/ { exit 1 } { sub(/^>/, ""); print }' "$@"; }
unix2dos() { rewrite '{ sub(/\r$/, ""); print $0 "\r" }' "$@"; }

on_path() { look_up "$1" "$(var PATH)" >/dev/null; }

# platform NAME takes Go's names for systems and processors.
platform() {
  case " $(uname -sm | tr '[:upper:]' '[:lower:]' | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/ -e 's/i[3-6]86/386/' -e 's/armv.*/arm/') " in
  *" $1 "*) ;;
  *) return 1 ;;
  esac
}
