// Making and updating elements. Users' text only ever reaches the page as text nodes and attribute values.

const $ = selector => document.querySelector(selector);
const number = count => count.toLocaleString("en");
const counted = (count, noun = "photo") => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => `${Math.round(100 * share)}%`;
/** For comparing: without case and accents, however those are composed. */
const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A child for each item's `key`. Those that stay are not moved, so they keep the focus. */
function list(parent, items, create, update) {
  const keys = new Set(items.map(item => item.key)), kept = new Map();
  for (const child of [...parent.children]) keys.has(child.key) ? kept.set(child.key, child) : child.remove();
  items.forEach((item, place) => {
    const child = kept.get(item.key) ?? Object.assign(create(item), { key: item.key });
    update(child, item);
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

/** The second half of a double click may land on a button that the first half brought up. */
const once = action => event => event.detail > 1 || action(event);

function toast(text, label = "", action = null) {
  const box = $("#toast");
  ($("#viewer").open ? $("#viewer") : $("main")).append(box);
  box.hidden = false;
  write(box.firstChild, text);
  Object.assign(box.lastChild, { textContent: label, hidden: !label, onclick: once(() => { hideToast(); action(); }) });
  clearTimeout(box.timer);
  box.timer = setTimeout(hideToast, 5000 + 40 * text.length);
}

function hideToast() {
  $("#toast").hidden = true;
  keepFocus();
}

/** The keyboard's place is never lost: if its element has gone, it is on the photos. */
function keepFocus() {
  const active = document.activeElement;
  if (active !== document.body && active.checkVisibility() && !active.disabled) return;
  if (!getSelection().isCollapsed) return;
  const dialog = $("dialog:modal:not(#viewer)");
  (dialog?.querySelector("[data-close]") ?? $($("#viewer").open ? "#stage" : "#grid")).focus({ preventScroll: true });
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  make("a", { download: name, href }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

for (const button of document.querySelectorAll("[data-close]")) button.onclick = once(() => button.closest("dialog").close());
