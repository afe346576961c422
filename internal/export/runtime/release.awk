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
END {
  n = split(spans, word, " ")
  key = sort_key(version)
  for (i = 1; i <= n; i += 3)
    if ((word[i] == "any" || word[i] == product) && (word[i + 1] == "-" || key >= sort_key(word[i + 1])) &&
      (word[i + 2] == "-" || key < sort_key(word[i + 2]))) answer(1)
  answer(0)
}
