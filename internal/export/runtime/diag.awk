function renamed(s, from, to, lower_from, lower_to) {
  gsub(from, to, s)
  gsub(lower_from " ", lower_to " ", s)
  gsub("\"" lower_from "\"", "\"" lower_to "\"", s)
  return s
}
function fits(s) {
  s = flatten(s)
  return s ~ re || renamed(s, "OpenTofu", "Terraform", "tofu", "terraform") ~ re || renamed(s, "Terraform", "OpenTofu", "terraform", "tofu") ~ re
}
function consider(level, message, compact) {
  seen++; total++
  if (severity != "any" && severity != tolower(level)) return
  if (fits(level ": " message)) matching++
  else if (compact) detail_hidden = 1
}
# With -compact-warnings, each is a line under one heading.
function read_compact(lines, n,   i, in_list) {
  for (i = 3; i <= n; i++) {
    in_list = (in_list || (lines[i - 2] ~ /Warnings:\r?$/ && lines[i - 1] ~ /^\r?$/)) && lines[i] ~ /^(- |  )/
    if (in_list && lines[i] ~ /^- /) consider("Warning", substr(lines[i], 3), 1)
  }
}
function consider_json(d) {
  if (!is_null(d)) consider(field(d, "severity") == "warning" ? "Warning" : "Error", field(d, "summary") " " field(d, "detail"))
}
function read_json(s,   root, list, i) {
  root = parse(s)
  list = get(root, "diagnostics")
  for (i = 0; i < size[list]; i++) consider_json(nth(list, i))
  consider_json(get(root, "diagnostic"))
}
function finish() {
  if (reading) consider(level, summary " " detail)
  reading = in_snippet = 0
  detail = ""
}
function read_stream(s,   lines, n, i, raw, line, in_box, boxed) {
  seen = 0
  n = split(s = plain(s), lines, "\n")
  for (i = 1; i <= n; i++) {
    raw = lines[i]
    sub(/[ \t\r]+$/, "", raw)
    line = raw
    in_box = sub("^ *\342\224\202 ?", "", line)
    if (reading && !boxed) { line = raw; in_box = 0 }
    if (!in_snippet && match(line, /^[ \t]?[ \t]?[ \t]?[ \t]?(Error|Warning): /)) {
      raw = RLENGTH
      finish()
      level = (line ~ /^[ \t]*W/) ? "Warning" : "Error"
      summary = substr(line, raw + 1)
      reading = 1; boxed = in_box
    } else if (index(line, "{\"@") == 1) { finish(); read_json(line) }
    else if (!reading) continue
    else if (line == "") in_snippet = 0
    else if (index(line, "\342\225\265") == 1 || (boxed && !in_box)) finish()
    else if (!boxed && !in_snippet && lines[i - 1] ~ /^[ \t\r]*$/ && line ~ trailer) finish()
    else if (in_snippet || (detail == "" && line ~ /^[ \t]+(on .* line [0-9].*|with [^ \t]+,|[(]source code not available[)])$/)) in_snippet = 1
    else detail = detail " " line
  }
  finish()
  if (!seen && substr(s, 1, 1) == "{") read_json(s)
  read_compact(lines, n)
}
END {
  streams = split(text, stream, "[\002]")
  for (each = 1; each <= streams; each++) read_stream(stream[each])
  if (detail_hidden && (!matching || count + 0)) unjudged("-compact-warnings left out the details of the warnings")
  if (negated && status != 0 && !total && stream[2] != "" && severity ~ /^(any|error)$/ && fits("Error: " stream[2]))
    unjudged("the program failed with matching text that is not in the form of a diagnostic")
  answer(count + 0 ? matching == count + 0 : matching > 0)
}
