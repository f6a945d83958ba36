// Adding and editing classes, and the switches. They need the server.

function addClasses(names) {
  return edit(() => {
    const classes = names.filter((name, place) => names.findIndex(other => sameName(name, other)) === place).map(classNamed);
    const added = classes.filter(({ key }) => !isListed(key));
    if (!added.length) throw new Error(`“${classes[0].name}” is a class already.`);
    return [{ classes: added }, `Added ${added.length > 3 ? `${added.length} classes` : added.map(({ name }) => `“${name}”`).join(", ")}.`];
  });
}

/** As on the command line: between commas, semicolons or lines, except inside brackets. */
const namesIn = text => (text.match(/(?:\([^()]*\)|[^,;\n，、،])+/g) ?? []).map(name => name.trim()).filter(Boolean);

$("#add").onsubmit = async event => {
  event.preventDefault();
  const input = $("#add input"), typed = input.value;
  input.value = "";
  if (namesIn(typed).length && !await addClasses(namesIn(typed))) input.value ||= typed;
};
$("#add input").onpaste = event => {  // the field would run a list's lines together
  const text = event.clipboardData.getData("text");
  if (!text.includes("\n")) return;
  event.preventDefault();
  event.target.setRangeText(namesIn(text).join(", "), event.target.selectionStart, event.target.selectionEnd, "end");
};

function merge(source, target) {
  return edit(() => {
    const affected = [...store.corrections].filter(([, keys]) => keys.includes(source.key));
    const corrections = affected.map(([photo, keys]) => [photo, [...new Set(keys.map(key => (key === source.key ? target.key : key)))]]);
    const synonyms = [...new Set([...target.synonyms, source.name, ...source.synonyms])];
    return [{ classes: [{ ...source, removed: true }, { ...target, synonyms }], corrections }, `Merged “${source.name}” into “${target.name}”.`];
  });
}

$("#edit").onclick = () => {
  const item = store.classes.get(view.key), dialog = $("#editor"), { label, description, synonyms } = $("#editor form").elements;
  [label.value, description.value, synonyms.value] = [item.name, item.description, item.synonyms.join("; ")];
  const complain = text => write($("#editor .problem"), text), others = listedClasses().filter(other => other !== item);
  $("#editor form").onsubmit = async event => {
    event.preventDefault();
    const fields = { name: label.value.trim(), description: description.value.trim(), synonyms: synonyms.value.split(";").map(it => it.trim()).filter(Boolean) };
    if (await edit(() => [{ classes: [{ ...item, ...fields }] }, `Changed “${fields.name}”.`], complain)) dialog.close();
  };
  $("#remove").onclick = once(() => {
    dialog.close();
    edit(() => [{ classes: [{ ...item, removed: true }] }, `Removed “${item.name}”. Its corrections come back if you add it again.`]);
  });
  $("#merge").disabled = !others.length;
  $("#merge").onclick = once(() => {
    dialog.close();
    pick(`Merge “${item.name}” into`, async target => await merge(item, target) && show("class", target.key), { among: others });
  });
  complain("");
  dialog.showModal();
  label.select();
};

function drawClassControls() {
  const names = store.suggestions.filter(name => ![...store.classes.values()].some(item => sameName(item.name, name) && !item.removed));
  const offered = names.slice(0, listedClasses().length > 5 ? 5 : undefined);
  $("#suggested").hidden = !offered.length;
  list($("#suggestions"), offered.map(key => ({ key })), ({ key }) => make("button", { onclick: once(() => addClasses([key])) }, `+ ${key}`), () => {});
  $("#add-all").onclick = once(() => addClasses(offered));
  for (const input of document.querySelectorAll("#switches input")) {
    if (!input.isSending) input.checked = Boolean(store.switches[input.name]);
    input.disabled = input.name !== "tags" && Boolean(store.switches.tags);
  }
}

$("#switches").onchange = async ({ target: input }) => {
  const { name, checked } = input, message = `${input.nextSibling.firstChild.textContent}: ${checked ? "on" : "off"}.`;
  input.isSending = true;
  await edit(() => [{ switches: { [name]: checked } }, message]);
  input.isSending = false;
  drawClassControls();
};
