function descend(node,   i) {
  for (i = 0; i < size[keys]; i++) node = get(node, field(keys, i))
  return node
}
# In a tree such as after_unknown, true stands for all that is below it.
function flagged(node,   i) {
  for (i = 0; i < size[keys] && kind[node] != "true"; i++) node = get(node, field(keys, i))
  return kind[node] == "true"
}
function any_flagged(node,   i) {
  for (i = 0; i < size[node]; i++) if (any_flagged(nth(node, i))) return 1
  return kind[node] == "true"
}
# The address is put together here, because 0.12 leaves out the module and the index.
function find_resource(module,   list, i, r, name, key) {
  list = get(module, "resources")
  for (i = 0; i < size[list]; i++) {
    r = nth(list, i)
    name = (field(r, "mode") == "data" ? "data." : "") field(r, "type") "." field(r, "name")
    if (field(module, "address") != "") name = field(module, "address") "." name
    key = get(r, "index")
    if (field(r, "deposed_key") != "") continue
    if (is_null(key)) { if (name == address) return r }
    else if (index(address, name "[") == 1 && address ~ /]$/ &&
      same(key, parse(substr(address, length(name) + 2, length(address) - length(name) - 2)))) return r
  }
  list = get(module, "child_modules")
  for (i = 0; i < size[list]; i++) if ((r = find_resource(nth(list, i)))) return r
  return 0
}
function in_state(state) { return find_resource(get(get(state, "values"), "root_module")) }
function find_change(list,   i) {
  for (i = 0; i < size[list]; i++)
    if (field(nth(list, i), "address") == address && field(nth(list, i), "deposed") == "") return get(nth(list, i), "change")
  return 0
}
function actions(change,   list, i, s) {
  list = get(change, "actions")
  for (i = 0; i < size[list]; i++) s = s (i ? "," : "") field(list, i)
  return s
}
function check_state(   item, value, marks) {
  item = is_output ? get(root, substr(address, 8)) : in_state(root)
  if (check == "has") answer(item)
  if (!item) missing("the state does not have " address)
  if (!(value = descend(get(item, is_output ? "value" : "values")))) missing(address " has no such value")
  if (check == "value") answer(same(value, wanted))
  if (is_null(marks = get(item, is_output ? "sensitive" : "sensitive_values"))) unjudged("the state does not say what is sensitive")
  answer(flagged(marks))
}
# Before 0.14 outputs are not planned, and the JSON lists every one as created.
function plans_outputs() { return field(root, "terraform_version") !~ /^0\.1[23]\./ }
function plan_is_empty(   list, i, r, from) {
  list = get(root, "resource_changes")
  for (i = 0; i < size[list]; i++) {
    r = nth(list, i)
    from = field(r, "previous_address")
    if (actions(get(r, "change")) != "no-op" || !is_null(get(get(r, "change"), "importing")) || (from != "" && from != field(r, "address"))) return 0
  }
  if (!plans_outputs()) return 1
  list = get(root, "output_changes")
  for (i = 0; i < size[list]; i++) if (actions(nth(list, i)) != "no-op") return 0
  return 1
}
function check_drift(   change, before, after) {
  if (field(root, "terraform_version") ~ /^0\.(1[234]\.|15\.[0-3]($|-))/) unjudged("the plan does not say what drifted")
  if (!(change = find_change(get(root, "resource_drift")))) {
    if (!find_change(get(root, "resource_changes")) && !in_state(get(root, "prior_state"))) missing("the plan does not have " address)
    answer(0)
  }
  if (!size[keys]) answer(1)
  before = descend(get(change, "before"))
  after = descend(get(change, "after"))
  if (!before && !after) missing(address " has no such value")
  answer(!same(before, after))
}
function check_change(   change, prior, action, unknown, value, marks) {
  change = is_output ? get(get(root, "output_changes"), substr(address, 8)) : find_change(get(root, "resource_changes"))
  if (is_output && check == "plan-action" && !plans_outputs()) unjudged("this release does not plan changes to outputs")
  if (!change && !(prior = in_state(get(root, "prior_state")))) missing("the plan does not have " address)
  action = change ? actions(change) : "no-op"
  if (check == "plan-deferred") answer(action == "read")
  if (check == "plan-action") answer(action == scalar[wanted] || (scalar[wanted] == "replace" && action ~ /^(delete,create|create,delete)$/))
  unknown = flagged(get(change, "after_unknown"))
  value = descend(change ? get(change, "after") : get(prior, "values"))
  if (!value && !unknown && size[keys]) missing(address " has no such value")
  if (check == "plan-unknown") answer(unknown)
  if (check == "plan-value") answer(!unknown && !any_flagged(descend(get(change, "after_unknown"))) && same(value, wanted))
  if (is_null(marks = change ? get(change, "after_sensitive") : get(prior, "sensitive_values"))) unjudged("the plan does not say what is sensitive")
  answer(flagged(marks))
}
END {
  address = ENVIRON["REPRO_ADDRESS"] ""
  is_output = (index(address, "output.") == 1)
  keys = parse(ENVIRON["REPRO_KEYS"])
  wanted = parse(ENVIRON["REPRO_VALUE"])
  # Early releases of 0.12 say this of an empty state.
  if (check ~ /^state-/ && !is_output && text ~ /^(No state|[ \n]*$)/) text = "{}"
  if (kind[root = parse(text)] != "{") unjudged("cannot read what terraform printed as JSON")
  if (sub(/^state-/, "", check)) check_state()
  if (check == "plan-empty") answer(plan_is_empty())
  if (check == "plan-drift") check_drift()
  check_change()
}
