# The input is gathered in text. The statuses are ones that awk itself never ends with.
BEGIN { RS = "\001" }
{ text = (NR == 1) ? $0 : text RS $0 }
function answer(yes) { exit (yes ? 10 : 11) }
function missing(why) { print why; exit 12 }
function unjudged(why) { print why; exit 13 }
function plain(s) { gsub("\033[[][0-9;?]*[A-Za-z]", "", s); return s }
function flatten(s) {
  s = plain(s)
  gsub("\342[\224\225][\200-\277]|\302[\205\240]|\341\232\200|\342\200[\200-\212\250\251\257]|\342\201\237|\343\200\200", " ", s)
  gsub("[ \t\n\v\f\r]+", " ", s)
  sub(/^ /, "", s)
  sub(/ $/, "", s)
  return s
}
function crashed(s, status) {
  if (s ~ /plugin\.terraform-provider-[^ \t\n]+: (panic|fatal error): /) return 0
  if (s ~ /!!!!! (TERRAFORM|OPENTOFU) CRASH !!!!!/) return 1
  s = "\n" s
  return status == 2 && s ~ "\n(\342\224\202| )*(panic|fatal error): " && s ~ "\ngoroutine [0-9]+ [^\n]*[[]"
}
function count_matches(s, re,   lines, n, i, sum) {
  n = split(s, lines, "\n")
  for (i = 1; i <= n; i++) sum += gsub(re, "", lines[i])
  return sum + 0
}
# Keys sort as releases do: a prerelease before its release, and beta2 before beta10.
function sort_key(v,   numbers, pre, letters, digits) {
  if (match(v, /-/)) pre = tolower(substr(v, RSTART + 1))
  sub(/[-+].*/, "", v)
  split(v, numbers, ".")
  v = sprintf("v%07d%07d%07d", numbers[1], numbers[2], numbers[3])
  if (pre == "") return v "~"
  letters = digits = pre
  sub(/[^a-z].*/, "", letters)
  digits = substr(pre, length(letters) + 1)
  sub(/^[.-]/, "", digits)
  sub(/[^0-9].*/, "", digits)
  return sprintf("%s%s %03d%s %s", v, letters, length(digits), digits, pre)
}
# uncommented returns a line of configuration without its comment.
function uncommented(s) {
  match(s, "^([^\"#/]|/[^/*]|\"([^\"\\\\]|\\\\.)*\")*")
  return substr(s, RLENGTH + 1) ~ "^(#|//|/[*])" ? substr(s, 1, RLENGTH) : s
}
# divide sets quoted to the configuration that diagnostics quote, and unquoted to the rest of the
# text. It returns both together. None of them has the comments of the quoted configuration.
function divide(s,   lines, n, i, in_quote, all, code, rest) {
  n = split(plain(s), lines, "\n")
  for (i = 1; i <= n; i++) {
    rest = lines[i]
    if ((in_quote = in_quote && rest ~ "^(\342\224\202| )*[0-9]+:")) {
      code = uncommented(rest)
      quoted = quoted code "\n"; all = all code "\n"
      continue
    }
    in_quote = rest ~ / line [0-9].*:\r?$/
    while (match(rest, /"code": ?"/)) {
      code = substr(rest, 1, RSTART + RLENGTH - 1); rest = substr(rest, RSTART + RLENGTH)
      unquoted = unquoted code; all = all code
      match(rest, /^([^"\\]|\\.)*/)
      code = substr(rest, 1, RLENGTH); rest = substr(rest, RLENGTH + 1)
      code = uncommented(code)
      quoted = quoted code "\n"; all = all code
    }
    unquoted = unquoted rest "\n"; all = all rest "\n"
  }
  return all
}
