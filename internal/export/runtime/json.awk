# A JSON value is a number from 1 up, and 0 is none. It has a kind, which is its first token or
# "string" or "number", and a scalar, or else size children, found by their keys.
function parse(s,   node) {
  node = tokenize(s) ? read_value() : 0
  return (cursor == tokens) ? node : 0
}
function tokenize(s,   parts, words, n, m, i, j) {
  gsub(/\\\\/, "\003", s)
  gsub(/\\"/, "\004", s)
  # With a separator of one character, the awk of BSD and macOS also splits at line ends.
  n = split(s, parts, "[\"]")
  tokens = cursor = 0
  for (i = 1; i <= n; i++) {
    if (i % 2 == 0) { token[++tokens] = "\"" parts[i]; continue }
    gsub(/[]{}:,[]/, " & ", parts[i])
    gsub(/\r/, " ", parts[i])
    m = split(parts[i], words, " ")
    for (j = 1; j <= m; j++) token[++tokens] = words[j] ""
  }
  return n == 0 || n % 2
}
function next_token() { return (++cursor <= tokens) ? token[cursor] : "" }
function read_value(   t, node, closer, key, value) {
  t = next_token()
  node = ++nodes
  if (t ~ /^"/) { kind[node] = "string"; scalar[node] = unescape(substr(t, 2)); return node }
  if (t ~ /^-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+]?[0-9]+)?$/) { kind[node] = "number"; scalar[node] = t; return node }
  kind[node] = t
  if (t != "{" && t != "[") return (t == "true" || t == "false" || t == "null") ? node : 0
  closer = (t == "{") ? "}" : "]"
  size[node] = 0
  if (cursor < tokens && token[cursor + 1] == closer) { cursor++; return node }
  do {
    key = size[node]
    if (closer == "}") {
      if ((key = next_token()) !~ /^"/ || next_token() != ":") return 0
      key = unescape(substr(key, 2))
    }
    if (!(value = read_value())) return 0
    if (!((node, key) in child)) key_at[node, size[node]++] = key
    child[node, key] = value
  } while ((t = next_token()) == ",")
  return (t == closer) ? node : 0
}
function hex(s,   i, n) {
  for (i = 1; i <= 4; i++) n = n * 16 + index("0123456789abcdef", tolower(substr(s, i, 1))) - 1
  return n
}
function utf8(c) {
  if (c < 128) return sprintf("%c", c ? c : 1)
  if (c < 2048) return sprintf("%c%c", 192 + int(c / 64), 128 + c % 64)
  if (c < 65536) return sprintf("%c%c%c", 224 + int(c / 4096), 128 + int(c / 64) % 64, 128 + c % 64)
  return sprintf("%c%c%c%c", 240 + int(c / 262144), 128 + int(c / 4096) % 64, 128 + int(c / 64) % 64, 128 + c % 64)
}
function unescape(s,   out, c) {
  while (match(s, "[\\\\\003\004]")) {
    out = out substr(s, 1, RSTART - 1)
    c = substr(s, RSTART, 1)
    s = substr(s, RSTART + 1)
    if (c != "\\") { out = out (c == "\003" ? "\\" : "\""); continue }
    c = substr(s, 1, 1)
    s = substr(s, 2)
    if (c != "u") { out = out substr("/\b\f\n\r\t", index("/bfnrt", c), 1); continue }
    c = hex(s)
    s = substr(s, 5)
    if (c >= 55296 && c < 56320 && s ~ /^\\u/) { c = 65536 + (c - 55296) * 1024 + hex(substr(s, 3)) - 56320; s = substr(s, 7) }
    out = out utf8(c)
  }
  return out s
}
function get(node, key) { return ((node, key) in child) ? child[node, key] : 0 }
function nth(node, i) { return child[node, key_at[node, i]] }
function field(node, key) { return scalar[get(node, key)] "" }
function is_null(node) { return !node || kind[node] == "null" }
function same(a, b,   i) {
  if (is_null(a) || is_null(b)) return is_null(a) && is_null(b)
  if (kind[a] != kind[b] || size[a] + 0 != size[b] + 0) return 0
  # Long whole numbers would be rounded.
  if (kind[a] == "number" && (scalar[a] scalar[b]) ~ /[.eE]|-0/) return scalar[a] + 0 == scalar[b] + 0
  for (i = 0; i < size[a]; i++) if (!get(b, key_at[a, i]) || !same(nth(a, i), get(b, key_at[a, i]))) return 0
  return scalar[a] "" == scalar[b] ""
}
