END {
  n = split(spans, word, " ")
  key = sort_key(version)
  for (i = 1; i <= n; i += 3)
    if ((word[i] == "any" || word[i] == product) && (word[i + 1] == "-" || key >= sort_key(word[i + 1])) &&
      (word[i + 2] == "-" || key < sort_key(word[i + 2]))) answer(1)
  answer(0)
}
