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
function find_change(list, wanted_address,   i, r) {
  for (i = 0; i < size[list]; i++)
    if (address_of(r = nth(list, i)) == wanted_address && field(r, "deposed") == "" && field(r, "mode") != "ephemeral") return get(r, "change")
  return 0
}
# Before 1.0.1 drift has neither an address nor an index.
function address_of(r,   module) {
  if (field(r, "address") != "" || field(r, "name") == "") return field(r, "address")
  module = field(r, "module_address")
  return (module == "" ? "" : module ".") field(r, "type") "." field(r, "name")
}
function actions(change,   list, i, s) {
  list = get(change, "actions")
  for (i = 0; i < size[list]; i++) s = s (i ? "," : "") field(list, i)
  return s
}
# The releases in which the JSON began to tell each fact are those of package observe.
function before(release) { return sort_key(version) < sort_key(release) }
function understand_changes(list, are_outputs,   i, r) {
  for (i = 0; i < size[list]; i++) {
    r = nth(list, i)
    if ((!are_outputs && address_of(r) == "") || (field(r, "mode") != "ephemeral" &&
      actions(are_outputs ? r : get(r, "change")) !~ /^((no-op|create|read|update|delete|forget)(,|$))+$/))
      unjudged("the plan has a change that is not understood")
  }
}
function understand() {
  if (source == "state" && text ~ /^No state/) text = "{\"format_version\": \"0.1\"}"
  if (kind[root = parse(text)] != "{" || (source != "outputs" && field(root, "format_version") !~ /^(0\.[1-9]|1\.)/))
    unjudged("what terraform printed is not understood")
  if (source == "plan" && field(root, "terraform_version") ~ /^[0-9]+\.[0-9]+\.[0-9]/) version = field(root, "terraform_version")
  sub(/-.*/, "", version)
  if (source != "plan") return
  if (is_null(get(root, "planned_values"))) unjudged("the file is no plan")
  understand_changes(get(root, "resource_changes"))
  understand_changes(get(root, "resource_drift"))
  understand_changes(get(root, "output_changes"), 1)
  if (!failed_is_fine && (plan_failed == "yes" || kind[get(root, "errored")] == "true" || (plan_failed == "maybe" && !before("1.4.0") && before("1.6.0"))))
    unjudged("the plan failed, so it holds only part of the changes")
}
function lacks_subject() {
  if (before("0.14.7") && index(address, ".module.")) unjudged("this release leaves some nested modules out of its JSON")
  if (check == "has") answer(0)
  missing("the " source " does not have " address)
}
function is_sensitive(marks, schema_marks) {
  if (is_null(marks) || (!flagged(marks) && !is_output && before(schema_marks))) unjudged("this release does not say what is sensitive")
  answer(flagged(marks))
}
function check_state(   item, value) {
  if (!(item = is_output ? get(root, substr(address, 8)) : in_state(root))) lacks_subject()
  if (check == "has") answer(1)
  if (!(value = descend(get(item, is_output ? "value" : "values")))) missing(address " has no such value")
  if (check == "value") answer(same(value, wanted))
  is_sensitive(get(item, is_output ? "sensitive" : "sensitive_values"), "1.4.6")
}
function plan_is_empty(   list, i, r, from, stored) {
  if (size[get(root, "deferred_changes")] || size[get(root, "action_invocations")]) return 0
  list = get(root, "resource_changes")
  for (i = 0; i < size[list]; i++) {
    if (field(r = nth(list, i), "mode") == "ephemeral") continue
    from = field(r, "previous_address")
    if (actions(get(r, "change")) != "no-op" || !is_null(get(get(r, "change"), "importing")) || (from != "" && from != field(r, "address"))) return 0
  }
  list = get(root, "output_changes")
  if (!before("0.14.0")) {
    for (i = 0; i < size[list]; i++) if (actions(nth(list, i)) != "no-op") return 0
    return 1
  }
  stored = parse(ENVIRON["REPRO_OUTPUTS"])
  for (i = 0; i < size[list]; i++) if (!(r = get(stored, key_at[list, i])) || !same(get(nth(list, i), "after"), get(r, "value"))) break
  if (i < size[list] || size[stored] + 0 != size[list] + 0) unjudged("the outputs differ from those in the state, and this release does not plan them")
  return 1
}
function check_drift(   list, change, resource, was, is) {
  list = get(root, "resource_drift"); resource = address
  if (before("0.15.4")) unjudged("the plan does not say what drifted")
  if (before("1.0.1") && sub(/\[[^[]*$/, "", resource) && find_change(list, resource)) unjudged("the plan does not say which instance drifted")
  if (!(change = find_change(list, address)) || actions(change) == "no-op") {
    if (!find_change(get(root, "resource_changes"), address) && !in_state(get(root, "prior_state"))) lacks_subject()
    answer(0)
  }
  if (!size[keys]) answer(1)
  was = descend(get(change, "before"))
  is = descend(get(change, "after"))
  if (!was && !is) missing(address " has no such value")
  answer(!same(was, is))
}
# Before 1.3 a plan drops the unknown elements of a tuple or a set, and those after them move up.
function shifted(value, unknowns,   i) {
  for (i = 0; i < size[keys]; i++) {
    if (kind[value] == "[" && kind[unknowns] == "[" && size[value] < size[unknowns]) return 1
    value = get(value, field(keys, i)); unknowns = get(unknowns, field(keys, i))
  }
  return 0
}
function check_change(   change, prior, action, unknown, value) {
  change = is_output ? get(get(root, "output_changes"), substr(address, 8)) : find_change(get(root, "resource_changes"), address)
  if (is_output && check ~ /action|deferred/ && before("0.14.0")) unjudged("this release does not plan changes to outputs")
  if (!change && !(prior = in_state(get(root, "prior_state")))) lacks_subject()
  action = change ? actions(change) : "no-op"
  if (check == "plan-deferred") answer(action == "read")
  if (check == "plan-action") answer(action == scalar[wanted] || (scalar[wanted] == "replace" && action ~ /^(delete,create|create,delete)$/))
  unknown = flagged(get(change, "after_unknown"))
  if (unknown ? is_output && size[keys] && before("1.3.0") : shifted(get(change, "after"), get(change, "after_unknown")))
    unjudged("the plan does not say which parts of the value are unknown")
  value = descend(change ? get(change, "after") : get(prior, "values"))
  if (!value && !unknown && size[keys]) missing(address " has no such value")
  if (check == "plan-unknown") answer(unknown)
  if (check == "plan-value") answer(!unknown && !any_flagged(descend(get(change, "after_unknown"))) && same(value, wanted))
  is_sensitive(change ? get(change, "after_sensitive") : get(prior, "sensitive_values"), change ? "0.15.2" : "1.4.6")
}
END {
  understand()
  if (check == "query") answer(1)
  address = ENVIRON["REPRO_ADDRESS"] ""
  is_output = (index(address, "output.") == 1)
  keys = parse(ENVIRON["REPRO_KEYS"])
  wanted = parse(ENVIRON["REPRO_VALUE"])
  if (sub(/^state-/, "", check)) check_state()
  if (check == "plan-empty") answer(plan_is_empty())
  if (check == "plan-drift") check_drift()
  check_change()
}
