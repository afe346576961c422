# A part of jq. Results are lists of values, separated by spaces.
function make(type, value) { kind[++nodes] = type; scalar[nodes] = value; return nodes }
function truth(yes) { return make(yes ? "true" : "false") }
function truthy(node) { return kind[node] != "null" && kind[node] != "false" }
function failed(optional, why) { if (kind[optional] != "true") unjudged("the query failed: " why); return "" }
function collect(list,   items, node, i) {
  node = make("[")
  size[node] = split(list, items, " ")
  for (i = 0; i < size[node]; i++) { key_at[node, i] = i; child[node, i] = items[i + 1] + 0 }
  return node
}
function members(node,   order, i, j, out) {
  for (i = 0; i < size[node]; i++) {
    for (j = i; kind[node] == "{" && j > 0 && key_at[node, order[j - 1]] "" > key_at[node, i] ""; j--) order[j] = order[j - 1]
    order[j] = i
  }
  for (i = 0; i < size[node]; i++) out = out " " nth(node, order[i])
  return out
}
function index_of(node, optional, key,   name) {
  if (kind[node] == "null") return node
  if (kind[node] != (kind[key] == "string" ? "{" : "[")) return failed(optional, "cannot index by " scalar[key])
  name = scalar[key]
  if (kind[key] == "number") name += (name + 0 < 0) ? size[node] : 0
  return get(node, name) ? get(node, name) : make("null")
}
function length_of(node,   s) {
  if (kind[node] == "true" || kind[node] == "false") failed(0, "a boolean has no length")
  s = scalar[node]
  if (kind[node] == "number") { sub(/^-/, "", s); return make("number", s) }
  gsub("[\200-\277]", "", s)
  return make("number", (kind[node] == "string" ? length(s) : size[node] + 0) "")
}
function evaluate(tree, input,   op, a, b, left, right, n, m, i, j, out) {
  op = field(tree, 0); a = get(tree, 1); b = get(tree, 2)
  if (op == ".") return input
  if (op == "literal") return a
  if (op == "index") return index_of(input, a, b)
  if (op == "each") return (kind[input] == "{" || kind[input] == "[") ? members(input) : failed(a, "cannot iterate")
  if (op == "length") return length_of(input)
  if (op == "not") return truth(!truthy(input))
  if (op == "collect") return collect(evaluate(a, input))
  if (op == ",") return evaluate(a, input) " " evaluate(b, input)
  if (op == "==" || op == "!=") {
    m = split(evaluate(b, input), right, " ")
    n = m ? split(evaluate(a, input), left, " ") : 0
    for (j = 1; j <= m; j++) for (i = 1; i <= n; i++) out = out " " truth(same(left[i], right[j]) == (op == "=="))
    return out
  }
  n = split(evaluate(a, input), left, " ")
  for (i = 1; i <= n; i++) {
    if (op == "|") out = out " " evaluate(b, left[i])
    else if (op == "select") { if (truthy(left[i])) out = out " " input }
    else if (op == "any" || op == "all") {
      m = split(evaluate(b, left[i]), right, " ")
      for (j = 1; j <= m; j++) if (truthy(right[j]) == (op == "any")) return truth(op == "any")
    } else if (truthy(left[i]) == (op == "or")) out = out " " truth(op == "or")
    else {
      m = split(evaluate(b, input), right, " ")
      for (j = 1; j <= m; j++) out = out " " truth(truthy(right[j]))
    }
  }
  return (op == "any" || op == "all") ? truth(op == "all") : out
}
function check_query(tree, slurp,   inputs, input, results, result, node, n, i, right) {
  if (!tokenize(text)) missing("the source is not JSON")
  while (cursor < tokens) {
    if (!(node = read_value())) missing("the source is not JSON")
    inputs = inputs " " node
  }
  if (inputs == "" && !slurp && source == "stream") missing("the program printed no JSON")
  n = split(slurp ? collect(inputs) : inputs, input, " ")
  for (i = 1; i <= n; i++) results = results " " evaluate(tree, input[i])
  n = split(results, result, " ")
  for (i = 1; i <= n; i++) right += (wanted ? same(result[i], wanted) : truthy(result[i]))
  answer(right > 0 && (negated || right == n))
}
END {
  wanted = parse(ENVIRON["REPRO_VALUE"])
  check_query(parse(ENVIRON["REPRO_KEYS"]), ENVIRON["REPRO_ADDRESS"] == "slurp")
}
