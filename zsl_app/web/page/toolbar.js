// The heading, what can be done with the chosen photos, and the keys for that.

function drawToolbar() {
  const { title, note, photos, sections, order } = VIEWS[view.id], chosen = [...selection.photos];
  write($("#title"), title ?? view.found?.title ?? nameOf(view.key));
  write($("#count"), view.found ? "" : counted(photos().length));
  write($("#note"), note());
  $("#order").hidden = Boolean(sections || order);
  $("#edit").hidden = !(backend.edits && view.key);
  $("#clear-changes").hidden = view.id !== "changed" || !groups.changed.length;
  $("#undo").ariaDisabled = !steps.done.length;
  $("#status").hidden = chosen.length > 0;
  $("#chosen").hidden = !chosen.length;
  write($("#status"), backend.status() || "Select photos to correct them. A double click enlarges one.");
  write($("#deselect"), `✕ ${number(chosen.length)} selected`);
  if (chosen.length) drawActions($("#chosen .actions"), chosen);
}

function drawActions(parent, photos) {
  const areTags = store.sorting?.areTags, labels = labelsOf(photos[0]) ?? [], isOne = photos.length === 1;
  const likely = isOne && store.sorting ? store.sorting.ranked(photos[0]).filter(([key]) => isListed(key) && !labels.includes(key)) : [];
  const removable = !areTags ? [] : isOne ? labels : [view.key].filter(Boolean);
  const actions = [
    { key: "move", text: areTags && !view.key ? "Add tag…" : "Move to…", run: () => pickFor(photos), className: "primary" },
    !$("#viewer").open && { key: "view", text: "Enlarge", run: () => openViewer(grid.cells.indexOf(photos[0])) },
    photos.some(photo => labelsOf(photo) && !correctionOf(photo)) && { key: "confirm", text: "✓ Right", run: () => confirmLabels(photos) },
    ...likely.slice(0, 2).map(([key]) => ({ key: `to ${key}`, text: `→ ${nameOf(key)}`, run: () => move(photos, store.classes.get(key)) })),
    ...removable.map(key => ({ key: `not ${key}`, text: `✕ ${nameOf(key)}`, run: () => untag(photos, key) })),
    { key: "none", text: "None of these", run: () => move(photos, null) },
    photos.some(correctionOf) && { key: "uncorrect", text: "Take back correction", run: () => uncorrect(photos) },
    backend.search && { key: "like", text: "More like this", run: () => findAlike(photos) },
  ];
  list(parent, actions.filter(Boolean), ({ className = "" }) => make("button", { className }), (button, { text, run }) => {
    write(button, text);
    button.onclick = once(run);
  });
}

function shortcut(event) {
  const key = event.key.toLowerCase(), photos = $("#viewer").open ? [viewed()] : [...selection.photos];
  if (isAdding(event)) {
    if (key === "a" && !$("#viewer").open) return () => select(grid.cells);
    return key === "z" && (event.shiftKey ? redo : undo);
  }
  const target = key === "0" ? null : /^[1-9]$/.test(key) ? shownClasses()[key - 1] : undefined;
  if (target !== undefined) return !event.repeat && (() => move(photos, target));
  if (key === "m") return () => pickFor(photos);
  return !$("#viewer").open && { escape: () => select([]), "/": () => $("#search").focus(), "?": () => $("#help").showModal() }[key];
}

addEventListener("keydown", event => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  const action = !isTyping && !event.altKey && !$("dialog:modal:not(#viewer)") && shortcut(event);
  if (!action) return;
  event.preventDefault();
  action();
});

$("#undo").onclick = undo;
$("#deselect").onclick = once(() => { select([]); keepFocus(); });
$("#order").onchange = () => { view.order = $("#order").value; show(view.id, view.key); };
$("#clear-changes").onclick = () => { store.before = null; show("all"); };
$("#search").oninput = () => search($("#search").value.trim());
$("#search").onkeydown = event => event.key !== "Enter" || $("#grid").focus();
