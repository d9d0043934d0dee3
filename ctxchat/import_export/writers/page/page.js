// Shows one request beside the transcript. Text goes in only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const { leaf, parents, events, views, blocks } = JSON.parse(byId("data").textContent);
const SIGNS = { pinned: "◆", suggested: "◇" };
const RECENT_MARKS = 12;
const MOST_BARS = 400;
let current = -1;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function filled(element, children) {
  for (const child of children) element.append(child);
  return element;
}

function pathTo(event) {
  const path = [];
  for (; event; event = parents[event]) path.push(event);
  return path.reverse();
}

const branch = new Set(pathTo(leaf));
const tipOf = (view) => view.reply ?? view.event;

// A part is a block's index, or a slice of the base view's list. Some lists are kept, to start from.
function blocksOf(view) {
  const chain = [];
  for (; view && !view.list; view = views[view.base]) chain.push(view);
  let list = view?.list ?? [];
  chain.reverse().forEach((each, step) => {
    list = each.blocks.flatMap((part) => (Array.isArray(part) ? list.slice(...part) : part));
    if (step % 64 === 63) each.list = list;
  });
  return list.map((index) => blocks[index]);
}

// What the events up to a view have come to.
function stateAt(view) {
  const state = { rules: new Map(), marks: new Map(), summarised: new Map() };
  for (const id of [...pathTo(view.event), view.reply]) {
    const event = events[id] ?? {};
    if (event.rule) state.rules.set(event.rule, event);
    for (const message of event.removed ?? []) state.summarised.set(message, event.summary);
    for (const [rule, kept] of event.marks ?? []) {
      state.marks.set(rule, [...(state.marks.get(rule) ?? []), kept].slice(-RECENT_MARKS));
    }
  }
  return state;
}

function markTranscript(view, sent, state) {
  const present = new Map();
  for (const { message, fate } of sent) {
    if (message && (fate !== "sent" || !present.has(message))) present.set(message, fate);
  }
  const covers = sent.filter((block) => block.covers).map((block) => block.covers);
  const shown = !tipOf(view) || branch.has(tipOf(view)) ? branch : new Set(pathTo(tipOf(view)));
  for (const item of byId("transcript").children) {
    const id = Number(item.id.slice(1));
    const message = events[id]?.message;
    let fate = id > view.event ? "later" : "";
    if (message && !fate) {
      const covered = covers.some(([first, last]) => first <= message && message <= last);
      fate = present.get(message) ?? (covered && state.summarised.get(message) ? "summarised" : "dropped");
    }
    if (item.hidden === shown.has(id)) item.hidden = !item.hidden;
    if (item.dataset.fate !== fate) item.dataset.fate = fate;
    item.classList.toggle("chosen", id === view.reply);
  }
}

const sizeOf = (view, block) => Math.round(block.tokens * view.scale);
const kindOf = (block) => (block.kind === "message" ? block.role : block.kind);

function gauge(view, sent) {
  const bar = make("div", "gauge");
  for (const block of sent) {
    if (bar.lastChild?.className !== kindOf(block)) bar.append(make("i", kindOf(block)));
    const part = bar.lastChild;
    part.tokens = (part.tokens ?? 0) + sizeOf(view, block);
    part.style.width = `${(100 * part.tokens) / Math.max(view.budget ?? 0, view.tokens, 1)}%`;
    part.title = `${kindOf(block)}: ~${part.tokens.toLocaleString("en")} tokens`;
  }
  return bar;
}

function folded(className, label, size, text) {
  const start = make("bdi", "", text.slice(0, 200));
  const row = make("details", className, make("summary", "", make("b", "", label), make("i", "", size), start));
  row.addEventListener("toggle", () => row.append(make("pre", "", text)), { once: true });
  return row;
}

function* blockRows(view, sent) {
  let before = 0;
  let cached = view.cached;
  const line = make("p", "cache", `the ${view.hit === null ? "forecast " : ""}cache ends about here`);
  for (const block of sent) {
    const size = sizeOf(view, block);
    if (cached && before + size / 2 > cached) {
      yield line;
      cached = 0;
    }
    before += size;
    yield folded(`block ${kindOf(block)}`, block.label, `~${size.toLocaleString("en")}`, block.text);
  }
  if (cached) yield line;
}

const squeezed = (text) => text.toLowerCase().replace(/\s/g, "").replaceAll("’", "'");

function* ruleRows(sent, state) {
  for (const [id, rule] of [...state.rules].sort(([a], [b]) => a - b)) {
    if (rule.status === "dismissed") continue;
    const phrase = squeezed(rule.text);
    const holder = sent.findLast((block) => (block.squeezed ??= squeezed(block.text)).includes(phrase));
    const where = holder ? `sent in “${holder.label}”` : "not sent word for word";
    const marks = (state.marks.get(id) ?? []).map((kept) => make("span", kept ? "kept" : "breach", kept ? "✓" : "✗"));
    const words = make("span", "", make("bdi", "", rule.text), make("small", "", `${rule.status} · ${where}`));
    yield make("li", rule.status, make("b", "", `${SIGNS[rule.status] ?? ""}${id}`), words, make("span", "", ...marks));
  }
}

function describe(view, sent, state) {
  const rules = filled(make("ul", "rules"), ruleRows(sent, state));
  const figures = view.figures.map(([name, value, note]) =>
    make("div", "", make("small", "", name), make("b", "", value), make("small", "", note)),
  );
  const notes = [...(tipOf(view) && !branch.has(tipOf(view)) ? ["This is on another branch of the chat."] : []), ...view.notes];
  return [
    ...notes.map((note) => make("p", "note", note)),
    make("div", "figures", ...figures),
    ...(rules.children.length ? [make("h2", "", "Rules"), rules] : []),
    make("h2", "", view.purpose === "reconstructed" ? "Working set, reconstructed" : "Sent"),
    gauge(view, sent),
    filled(make("div", "blocks"), blockRows(view, sent)),
    ...(view.answer ? [make("h2", "", "Answer"), make("pre", "", view.answer)] : []),
  ];
}

function drawTimeline() {
  const start = Math.max(0, Math.min(current - MOST_BARS / 2, views.length - MOST_BARS));
  const some = views.slice(start, start + MOST_BARS);
  const tallest = Math.max(1, ...some.map((view) => view.tokens));
  const bars = some.map((view, offset) => {
    const [whole, hit] = [make("i", ""), make("i", "")];
    whole.style.height = `${(100 * view.tokens) / tallest}%`;
    hit.style.height = `${100 * (view.hit ?? 0)}%`;
    whole.append(hit);
    const bar = make("span", `${view.purpose}${start + offset === current ? " chosen" : ""}`, whole);
    bar.title = view.name;
    bar.onclick = () => go(start + offset);
    return bar;
  });
  byId("timeline").replaceChildren(...bars);
}

function show(place, scroll) {
  const view = views[place];
  if (!view || place === current) return;
  current = byId("choice").selectedIndex = place;
  byId("previous").disabled = place === 0;
  byId("next").disabled = place === views.length - 1;
  const [sent, state] = [blocksOf(view), stateAt(view)];
  markTranscript(view, sent, state);
  byId("view").replaceChildren(...describe(view, sent, state));
  drawTimeline();
  const item = pathTo(tipOf(view)).findLast((id) => byId(`e${id}`));
  if (scroll && item) byId(`e${item}`).scrollIntoView({ block: "nearest" });
}

function go(place) {
  show(place, true);
  if (views[place]) location.replace(`#${views[place].id}`);
}

const named = () => views.findIndex((view) => `#${view.id}` === location.hash);

if (views.length) {
  byId("inspector").hidden = false;
  filled(byId("choice"), views.map((view) => make("option", "", view.name)));
  byId("choice").onchange = (event) => go(event.target.selectedIndex);
  byId("previous").onclick = () => go(current - 1);
  byId("next").onclick = () => go(current + 1);
  addEventListener("hashchange", () => show(named(), true));
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(current + step);
  });
  const last = views.findLastIndex(
    (view) => ["chat", "reconstructed"].includes(view.purpose) && branch.has(tipOf(view)),
  );
  show(named() >= 0 ? named() : last >= 0 ? last : views.length - 1, named() >= 0);
}
