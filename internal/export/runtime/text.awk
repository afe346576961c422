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
