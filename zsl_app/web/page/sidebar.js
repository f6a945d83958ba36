// The views and the classes, with their counts.

const KEYED_CLASSES = 9;

function drawSidebar() {
  const views = Object.entries(VIEWS).filter(([, { title }]) => title).map(([id, { title, photos, always, isUncounted }]) => {
    const count = photos().length;
    return { key: id, name: title, count: isUncounted ? null : count, opens: [id], drop: id === "none" ? "" : null, isShown: [true, backend.kind].includes(always) || count || view.id === id };
  });
  const classes = shownClasses().map(({ key, name }, place) => (
    { key, name, count: groups.byClass.get(key).length, opens: ["class", key], drop: key, digit: place < KEYED_CLASSES && place + 1 }));
  list($("#views"), views.filter(({ isShown }) => isShown), newEntry, drawEntry);
  list($("#classes"), classes, newEntry, drawEntry);
  const notices = store.notices.map(([isWarning, text]) => ({ key: text, isWarning }));
  list($("#notices"), notices, ({ key, isWarning }) => make("p", { className: isWarning ? "warning" : "" }, key), () => {});
  backend.draw();
}

function newEntry({ opens, drop }) {
  const entry = make("button", { className: "entry", onclick: () => show(...opens) }, make("kbd", { ariaHidden: true }), make("span"), make("small"));
  if (drop !== null) entry.dataset.drop = drop;
  return entry;
}

function drawEntry(entry, { name, count, digit, opens: [id, key = null] }) {
  [String(digit || ""), name, count === null ? "" : number(count)].forEach((text, place) => write(entry.children[place], text));
  entry.ariaCurrent = view.id === id && view.key === key;
}

$("#menu").onclick = () => { $("#menu").ariaExpanded = $("#menu").ariaExpanded !== "true"; };
$("#show-help").onclick = () => $("#help").showModal();
