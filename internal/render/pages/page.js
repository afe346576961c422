"use strict";
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

// make returns a new element. A child that is a string stays text.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// The address. All that a reader chooses is in the fragment, and only draw turns that into what is shown.
// So a link, a reload, Back and Forward all show the same.

const controls = $("#controls");
const address = () => new URLSearchParams(location.hash.slice(1));
let typing = false;

// go changes some keys of the address. An empty value removes its key, and a list gives it several times.
function go(changes, replace) {
  const next = address();
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const one of Array.isArray(value) ? value : [value].filter(Boolean)) next.append(key, one);
  }
  const fragment = String(next).replace(/%(40|2F|3A)/g, decodeURIComponent);
  if (fragment !== location.hash.slice(1)) history[replace ? "replaceState" : "pushState"](null, "", "#" + fragment);
  typing = false;
  draw();
}

function draw() {
  const state = address(), strange = [], chosen = {};
  for (const name of new Set($$("#controls [name]").map((control) => control.name))) {
    const control = controls.elements[name], value = state.get(name) ?? "";
    if (control.value !== value) control.value = value;
    if (control.value !== value) {
      strange.push(value);
      control.value = "";
    }
    chosen[name] = control.value;
  }
  strange.push(...view(chosen, state));
  $("#strange").hidden = strange.length === 0;
  $("#strange").textContent = strange.length ? `The address names ${strange.join(" and ")}, which this page does not have.` : "";
}

controls?.addEventListener("submit", (event) => event.preventDefault());
controls?.addEventListener("input", ({target}) => {
  const isText = target.type === "search";
  go({[target.name]: target.value}, isText && typing); // a word is one step of the history
  typing = isText;
});
addEventListener("popstate", () => {
  typing = false;
  draw();
});

addEventListener("keydown", (event) => {
  const search = controls?.elements.q;
  if (!search || event.key !== "/" || event.ctrlKey || event.metaKey || $("dialog[open]") || event.target === search) return;
  event.preventDefault();
  search.focus();
  search.select();
});

const hasWords = (text, q) => q.toLowerCase().split(/\s+/).every((word) => text.includes(word));

// say changes the line that a screen reader reads out after each filter.
function say(shown, all, noun) {
  const status = `${shown === all ? "" : shown + " of "}${all} ${noun}${all === 1 ? "" : "s"}`;
  if ($("#shown").textContent !== status) $("#shown").textContent = status;
  $("#none").hidden = shown > 0 || all === 0;
}

function markFailedLine(within, line) {
  const failed = $(".script", within)?.children[line - 1];
  failed?.replaceWith(make("mark", "", failed.textContent));
}

// A grid or a list is one tab stop, which follows the focus.
let stop = null;
function setStop(element) {
  if (stop) stop.tabIndex = -1;
  stop = element;
  if (stop) stop.tabIndex = 0;
}

const isPlainKey = (event) => !event.altKey && !event.metaKey && !event.shiftKey;

// The grid: rows by releases, with filters and counts.

function gridView(grid) {
  const main = $("main"), dialog = $("dialog"), content = $("#content");
  const releases = $$(".release", grid).map((button) => button.dataset.release);
  const rows = $$("tr[data-name]", grid).map((element) => {
    const {name, title, search} = element.dataset;
    return {
      element, name, title, group: element.parentNode.dataset.group, cells: $$(".cell", element),
      text: [name, title, search, $(".tail", element).textContent].join(" ").toLowerCase(),
    };
  });
  const is = (cell, kind) => kind === "broken" ? is(cell, "bug") || is(cell, "error") : kind ? cell.classList.contains(kind) : !is(cell, "absent");

  // Each count is of the rows that a click on it would leave.
  function filter({q, show, release, group}) {
    const column = releases.indexOf(release);
    const found = rows.filter((row) => hasWords(row.text, q));
    const inGroup = (key) => (row) => !key || row.group === key;
    const matching = found.filter((row) => column >= 0 ? is(row.cells[column], show) : !show || row.cells.some((cell) => is(cell, show)));
    const shown = new Set(matching.filter(inGroup(group)));
    for (const row of rows) row.element.hidden = !shown.has(row);
    for (const chip of $$(".chips input")) $("b", chip.parentNode).textContent = matching.filter(inGroup(chip.value)).length;
    for (const heading of $$(".group", grid)) {
      const count = [...shown].filter(inGroup(heading.parentNode.dataset.group)).length;
      heading.hidden = count === 0;
      $("b", heading).textContent = `(${count})`;
    }
    for (const button of $$(".count", grid)) {
      const {release, show} = button.dataset, at = releases.indexOf(release);
      const count = found.filter(inGroup(group)).filter((row) => is(row.cells[at], show)).length;
      button.textContent = count;
      button.classList.toggle("zero", count === 0);
      button.ariaLabel = button.title = `${count} ${show}${count === 1 ? "" : "s"} on ${release}`;
    }
    for (const button of $$("[data-show]", grid)) button.ariaPressed = button.dataset.release === release && button.dataset.show === show;
    for (const cell of $$(".chosen", grid)) cell.classList.remove("chosen");
    if (column >= 0) for (const row of grid.rows) row.cells[column + 1]?.classList.add("chosen");
    say(shown.size, rows.length, $("#shown").dataset.noun);
  }

  const stopsOf = (row) => $$("[tabindex]", row);
  const visibleRows = () => [...grid.rows].filter((row) => !row.hidden && $("[tabindex]", row));

  // reveal scrolls an element out from under the header and the names, which the browser takes to be in view.
  function reveal(element) {
    const cell = element.closest("th, td"), row = cell.parentNode, frame = main.getBoundingClientRect();
    const box = (cell.matches(".links") ? element : cell).getBoundingClientRect();
    const into = (start, end, min, max) => start < min ? start - min : Math.max(0, Math.min(end - max, start - min));
    if (cell.cellIndex > 0) main.scrollLeft += into(box.left, box.right + 2, row.cells[0].getBoundingClientRect().right, frame.left + main.clientWidth);
    const top = frame.top + (grid.tHead.contains(row) ? 0 : grid.tHead.offsetHeight);
    main.scrollTop += into(box.top, box.bottom + 2, top, frame.top + main.clientHeight);
  }
  function focus(element) {
    element.focus({preventScroll: true});
    reveal(element);
  }
  grid.addEventListener("focusin", ({target}) => {
    setStop(target);
    if (target.matches(":focus-visible")) reveal(target); // under a pressed mouse button, nothing may move
  });
  grid.addEventListener("keydown", (event) => {
    const cell = event.target.closest("th, td"), row = cell.parentNode, all = visibleRows(), stops = stopsOf(row);
    const along = (by) => stops[stops.indexOf(event.target) + by] ?? event.target;
    const down = (by) => {
      const distance = (element) => Math.abs(element.closest("th, td").cellIndex - cell.cellIndex);
      const to = all[Math.max(0, Math.min(all.length - 1, all.indexOf(row) + by))];
      return to === row ? event.target : stopsOf(to).reduce((best, one) => distance(one) < distance(best) ? one : best);
    };
    const screenful = Math.max(1, Math.floor((main.clientHeight - grid.tHead.offsetHeight) / row.offsetHeight) - 1);
    const move = {
      ArrowLeft: () => along(-1), ArrowRight: () => along(1), ArrowUp: () => down(-1), ArrowDown: () => down(1),
      PageUp: () => down(-screenful), PageDown: () => down(screenful),
      Home: () => event.ctrlKey ? down(-all.length) : stops[0], End: () => event.ctrlKey ? down(all.length) : stops.at(-1),
    }[event.key];
    if (!move || !isPlainKey(event)) return;
    event.preventDefault();
    focus(move());
  });

  const addressOf = (button) => ({open: button.closest("tr").dataset.name, on: releases[button.parentNode.cellIndex - 1]});
  grid.addEventListener("click", ({target}) => {
    const button = target.closest("button");
    if (button?.dataset.show) {
      go(button.ariaPressed === "true" ? {release: "", show: ""} : {release: button.dataset.release, show: button.dataset.show});
    } else if (button) {
      go(addressOf(button));
    }
  });
  grid.addEventListener("mouseover", ({target}) => {
    if (target.matches(".cell")) target.title = target.ariaLabel;
  });

  // The dialog shows a cell's reason, then what its row is about. opened is the button that it belongs to.
  let opened = null;
  const stored = (button) => button?.nextElementSibling?.content.cloneNode(true) ?? new DocumentFragment();
  // A cell's neighbours are those of its row that were run, and a name's are the other rows that are shown.
  function neighbour(by) {
    const all = opened.matches(".name") ? $$(".name", grid) : $$(".cell", opened.closest("tr")), at = all.indexOf(opened);
    return (by < 0 ? all.slice(0, at).reverse() : all.slice(at + 1)).find((button) => !button.matches(".absent, [hidden] *"));
  }
  function open(row, cell) {
    const name = $(".name", row.element), showedSteps = dialog.open && $(".steps", content)?.open;
    if (opened === (cell ?? name)) return;
    opened = cell ?? name;
    const links = $$(".links a", row.element).map((link) => Object.assign(make("a", "", link.textContent), {href: link.getAttribute("href")}));
    const hadFocus = content.contains(document.activeElement);
    $("#heading").textContent = cell?.ariaLabel ?? row.name;
    content.dataset.kinds = cell?.className ?? "";
    $("#about").replaceChildren(row.title, ...links);
    content.replaceChildren(stored(cell), stored(name));
    if (showedSteps && $(".steps", content)) $(".steps", content).open = true;
    markFailedLine(content, cell?.dataset.line);
    $("#previous").ariaDisabled = !neighbour(-1);
    $("#next").ariaDisabled = !neighbour(1);
    if (!dialog.open) dialog.showModal();
    else if (hadFocus) content.focus();
    content.scrollTop = 0;
  }
  function close() {
    const last = opened;
    opened = null;
    dialog.close();
    if (last?.checkVisibility()) focus(last);
  }
  function step(by) {
    const to = neighbour(by);
    if (to) go(addressOf(to), true);
  }
  const leave = () => go({open: "", on: ""});
  $("#previous").addEventListener("click", () => step(-1));
  $("#next").addEventListener("click", () => step(1));
  $("#close").addEventListener("click", leave);
  dialog.addEventListener("mousedown", ({target}) => target === dialog && leave()); // the backdrop
  dialog.addEventListener("close", () => !dialog.open && opened && leave());
  dialog.addEventListener("keydown", (event) => {
    const act = {ArrowLeft: () => step(-1), ArrowRight: () => step(1), Escape: leave}[event.key];
    if (!act || !isPlainKey(event)) return;
    event.preventDefault();
    act();
  });

  let lastRelease = "";
  return (chosen, state) => {
    filter(chosen);
    grid.classList.add("ready");
    if (chosen.release && chosen.release !== lastRelease) reveal($(".chosen .release", grid));
    lastRelease = chosen.release;
    if (!stop || stop.closest("tr").hidden) setStop($("tr[data-name]:not([hidden]) .name", grid) ?? $("[tabindex]", grid));
    const name = state.get("open"), on = state.get("on");
    const row = rows.find((row) => row.name === name), cell = row?.cells[releases.indexOf(on)];
    const isThere = row && (!on || cell);
    if (isThere) open(row, cell);
    else close();
    return name && !isThere ? [on ? `${name} on ${on}` : name] : [];
  };
}

// Output side by side.

// align returns the lines of two texts in rows of two, with equal lines on one row. A missing side is undefined.
function align(a, b) {
  const width = b.length + 1, rows = [];
  // common[i * width + j] is the length of the longest common subsequence from a[i] and b[j] on.
  const common = a.length * b.length < 2e7 ? new Uint16Array((a.length + 1) * width) : null;
  if (!common) return Array.from({length: Math.max(a.length, b.length)}, (_, i) => [a[i], b[i]]);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  let free = 0; // the first row that a line of b may share with one of a
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) free = rows.push([a[i++], b[j++]]);
    else if (j === b.length || (i < a.length && common[(i + 1) * width + j] >= common[i * width + j + 1])) rows.push([a[i++], undefined]);
    else if (free < rows.length) rows[free++][1] = b[j++];
    else free = rows.push([undefined, b[j++]]);
  }
  return rows;
}

// marked returns a line with a mark on the words between what it shares with another at both ends.
function marked(line, other) {
  const [ours, theirs] = [line, other ?? ""].map((s) => s.match(/\w+|[^]/gu) ?? []);
  let start = 0, end = 0;
  while (start < ours.length && ours[start] === theirs[start]) start++;
  while (end < Math.min(ours.length, theirs.length) - start && ours.at(-1 - end) === theirs.at(-1 - end)) end++;
  if (start + end === 0) return [line];
  const part = (from, to) => ours.slice(from, to).join("");
  return [part(0, start), make("mark", "", part(start, ours.length - end)), part(ours.length - end)];
}

const runsOf = (element) => JSON.parse($(".runs", element.closest(".findings")).textContent);
const stepOf = (runs, release, line) => runs.releases[release].steps.find((step) => step.line === line);

// An output is laid out when it is first opened. Only a step that failed is red.
addEventListener("toggle", ({target}) => {
  if (!target.matches(".output") || !target.open || $("table", target)) return;
  const runs = runsOf(target), names = [target.dataset.before, target.dataset.after];
  const steps = names.map((name) => stepOf(runs, name, Number(target.dataset.line)));
  const lines = steps.map((step) => step && runs.texts[step.text] ? runs.texts[step.text].replace(/\n$/, "").split("\n") : []);
  const body = make("tbody");
  for (const row of align(...lines)) {
    body.append(make("tr", "", ...row.map((line, i) => {
      if (line === undefined) return make("td");
      if (row[0] === row[1]) return make("td", i ? "same" : "", line);
      return make("td", steps[i].failed ? "fault" : "differs", ...marked(line, row[1 - i]));
    })));
  }
  const head = make("tr", "", ...names.map((name, i) => Object.assign(make("th", "", `${name}: ${steps[i]?.ending ?? "not run"}`), {scope: "col"})));
  target.append(
    make("p", "soft", "As it was printed, so ids and times differ too. Only secrets are replaced: by “redacted”, or by “(the value of …)”."),
    make("table", "sides", make("thead", "", head), body));
}, true);

// A list of changes, of which the address says which are open.

function changeList() {
  const changes = $$(".change"), summaries = changes.map((change) => change.firstElementChild);
  const visible = () => summaries.filter((summary) => !summary.closest("[hidden]"));
  let isClick = false, wasOpen = [];
  for (const summary of summaries) {
    summary.tabIndex = -1;
    summary.addEventListener("focus", () => setStop(summary));
    summary.addEventListener("click", (event) => {
      event.preventDefault();
      const keys = changes.filter((one) => one.open !== (one === summary.parentNode)).map((one) => one.dataset.key);
      isClick = true;
      go({open: keys.length === 0 && $("[data-lone]") ? [""] : keys});
      isClick = false;
    });
    summary.addEventListener("keydown", (event) => {
      const all = visible(), at = all.indexOf(summary), to = all[{ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: all.length - 1}[event.key]];
      if (!to || !isPlainKey(event)) return;
      event.preventDefault();
      to.focus({preventScroll: true});
      to.scrollIntoView({block: "nearest"});
    });
  }
  return (state) => {
    const keys = state.getAll("open");
    for (const change of changes) change.open = state.has("open") ? keys.includes(change.dataset.key) : "lone" in change.dataset;
    const latest = changes.findLast(({dataset}) => keys.includes(dataset.key) && !wasOpen.includes(dataset.key));
    if (latest && !isClick) {
      latest.scrollIntoView();
      setStop(latest.firstElementChild);
    }
    if (!visible().includes(stop)) setStop(visible()[0]);
    wasOpen = keys;
    return keys.filter((key) => key && !changes.some((change) => change.dataset.key === key));
  };
}

// The comparison of one scenario: its changes, or the two releases that the reader has picked.

function comparisonView() {
  function pair(section, before, after) {
    const runs = runsOf(section), groupOf = (name) => runs.releases[name]?.group;
    const parts = [make("h2", "", `${before} → ${after}`)];
    const absent = [before, after].filter((name) => groupOf(name) === undefined);
    if (absent.length) return [...parts, make("p", "note", `${absent.join(" and ")} could not be compared here.`)];
    const alike = $$("template", section).filter(({dataset}) => groupOf(dataset.before) === groupOf(before) && groupOf(dataset.after) === groupOf(after));
    const exact = alike.find(({dataset}) => dataset.before === before && dataset.after === after);
    const change = exact ?? (groupOf(before) === groupOf(after) ? null : alike[0]);
    if (change?.content.childElementCount) {
      const standIns = [[change.dataset.before, before], [change.dataset.after, after]].filter(([found, picked]) => found !== picked);
      if (!exact) parts.push(make("p", "note", `These were found with ${standIns.map(([found, picked]) => `${found}, which behaves like ${picked}`).join(", and ")}.`));
      parts.push(change.content.cloneNode(true));
    } else {
      parts.push(make("p", "", groupOf(before) === groupOf(after) ? "They behave alike." : "They are in different groups, but no difference between the two groups was confirmed."));
    }
    const steps = [before, after].flatMap((name) => runs.releases[name].steps).sort((a, b) => a.line - b.line);
    if (steps.length) parts.push(make("h2", "", `The whole output of ${before} and ${after}`));
    for (const [line, {command}] of new Map(steps.map((step) => [step.line, step]))) {
      const [a, b] = [before, after].map((name) => stepOf(runs, name, line));
      const remark = a?.ending !== b?.ending ? `${a?.ending ?? "not run"} → ${b?.ending ?? "not run"}` : a.text === b.text ? "the same text" : "the text differs";
      const output = make("details", "output", make("summary", "", `line ${line}: ${command} `, make("small", "", `(${remark})`)));
      Object.assign(output.dataset, {before, after, line});
      parts.push(output);
    }
    return parts;
  }

  const drawChanges = changeList();
  let picked = "";
  return ({before, after}, state) => {
    const isPair = Boolean(before && after);
    if (picked !== `${before} ${after}`) {
      picked = `${before} ${after}`;
      for (const section of $$(".findings")) {
        $(".changes", section).hidden = isPair;
        $(".pair", section).replaceChildren(...isPair ? pair(section, before, after) : []);
      }
    }
    if (controls) $("#all").hidden = !isPair;
    return drawChanges(state);
  };
}

// What releases change for many scenarios. Every count is of scenarios, and one counts once.

function impactView() {
  const drawChanges = changeList();
  const items = $$(".change").map((element) => ({
    element, group: element.parentNode.dataset.group, release: element.closest("[data-release]").dataset.release,
    says: $("strong", element).textContent, names: $$(".names li", element), cases: $$(".case", element),
  }));
  const count = (some) => new Set(some.flatMap((item) => item.found)).size;
  const total = new Set($$(".names li").map((name) => name.textContent)).size;
  for (const source of $$(".source")) markFailedLine(source, source.dataset.line);

  return ({q = "", group, release}, state) => {
    for (const item of items) {
      item.names.forEach((name, i) => {
        name.hidden = !hasWords(`${item.says} ${name.textContent}`.toLowerCase(), q);
        if (item.cases.length === item.names.length) item.cases[i].hidden = name.hidden;
      });
      item.found = release && item.release !== release ? [] : item.names.filter((name) => !name.hidden).map((name) => name.textContent);
      item.element.hidden = item.found.length === 0 || Boolean(group && item.group !== group);
    }
    const shown = items.filter((item) => !item.element.hidden);
    for (const chip of $$(".chips input")) $("b", chip.parentNode).textContent = count(items.filter((item) => !chip.value || item.group === chip.value));
    for (const section of $$("#impact section")) {
      const inside = count(shown.filter((item) => section.contains(item.element)));
      section.hidden = inside === 0;
      if (section.dataset.group) $("h3 b", section).textContent = `(${inside})`;
    }
    if (controls) say(count(shown), total, "scenario");
    return drawChanges(state);
  };
}

const view = $("#grid") ? gridView($("#grid")) : $("#impact") ? impactView() : comparisonView();
$("main").focus({preventScroll: true}); // so that keys scroll it
draw();
