// The backend of a saved report. Corrections stay in the browser until they are saved as a table.
//
// Each is stored on its own, under its photo's content, so that no tab or other report can erase it, and it cannot
// reach another photo of the same name. A class's key is its name, as a cell of that table.

const PREFIX = "zsl correction ";
const FORMULA = /^('*\s*[=+\-@]|'*[\t\r])/;
const given = new Map(data.earlier.map(row => [row.content ?? row.cell, row]));
const memory = new Map();  // where the browser stores nothing
let unsaved = 0, total = 0;

function stored(content) {
  try { return memory.get(content) ?? JSON.parse(localStorage.getItem(PREFIX + content)); } catch { return null; }
}

function keep(content, entry) {
  try {
    localStorage.setItem(PREFIX + content, JSON.stringify(entry));
    memory.delete(content);
  } catch {
    memory.set(content, entry);
  }
}

/** By content: this browser's entry, unless it was saved before this report was made from a table that has the photo. */
function allCorrections() {
  const rows = new Map([...given].map(([id, row]) => [id, { ...row, isSaved: true }]));
  for (const file of data.files.filter(Boolean)) {
    const entry = stored(file.content), earlier = rows.get(file.content);
    if (entry && !(earlier && entry.saved && entry.saved < data.made)) rows.set(file.content, { ...file, keys: entry.keys, isSaved: Boolean(entry.saved) || !(entry.keys || earlier || entry.wasSaved) });
    else if (earlier) earlier.cell = file.cell;
  }
  return rows;
}

function readCorrections() {
  const rows = allCorrections();
  store.classes = new Map(data.classes.map(item => [item.key, { ...item, removed: false }]));
  store.corrections = new Map();
  data.files.forEach((file, photo) => {
    const keys = rows.get(file?.content)?.keys?.map(key => (store.classes.has(key) ? key : data.classes.find(it => sameName(it.key, key))?.key ?? key));
    if (keys) store.corrections.set(photo, keys);
    // A class that is new, or was renamed since, stays until its photos are moved. A rerun adds it to the list.
    for (const key of keys ?? []) if (!store.classes.has(key)) store.classes.set(key, { key, name: FORMULA.test(key) ? key.replace(/^'/, "") : key, removed: false });
  });
  unsaved = [...rows.values()].filter(row => !row.isSaved).length;
  total = [...rows.values()].filter(row => row.keys).length;
}

/** Version 0.1.0 kept one list for the report's address, by path. */
function adoptOldCorrections() {
  try {
    const name = `zsl ${location.pathname}`, old = new Map(JSON.parse(localStorage.getItem(name)));
    for (const file of data.files.filter(it => old.has(it?.cell))) {
      if (!stored(file.content)) keep(file.content, { keys: [old.get(file.cell)] });
      if (!memory.size) old.delete(file.cell);
    }
    old.size ? localStorage.setItem(name, JSON.stringify([...old])) : localStorage.removeItem(name);
  } catch {}  // storage is switched off
}

$("#save").onclick = () => {
  const rows = [...allCorrections().values()], quoted = cell => `"${cell.replaceAll('"', '""')}"`;
  if (!total && !unsaved) return toast("There are no corrections yet. Select a photo, and choose its class.");
  const cells = ({ cell, keys, content }) => [cell, keys[0] ?? data.none, content ? `h${content}` : "", keys.length > 1 ? keys.join("; ") : ""];
  const lines = rows.filter(row => row.keys).map(row => cells(row).map(quoted).join(","));
  download("corrections.csv", new Blob([["\ufeffpath,label,content,tags", ...lines, ""].join("\r\n")], { type: "text/csv" }));
  for (const { content, keys, isSaved } of rows) if (!isSaved) keep(content, { keys, saved: Date.now() });
  readCorrections();
  refresh();
  $("#saved").showModal();
};

const backend = {
  kind: "report",
  picture: photo => (data.files[photo] ? `data:image/jpeg;base64,${data.files[photo].picture}` : "data:,"),
  newKey: name => (FORMULA.test(name) ? `'${name}` : name),

  change({ corrections }) {
    const lost = corrections.find(([photo]) => !data.files[photo]);
    if (lost) throw new Error(`${fileName(lost[0])} has no file that a correction could name. Leave it out.`);
    for (const [photo, keys] of corrections) {
      const { content } = data.files[photo], old = stored(content);
      keep(content, { keys, wasSaved: Boolean(old?.saved || old?.wasSaved) });
    }
    readCorrections();
  },

  status: () => (memory.size && unsaved ? "This browser does not keep corrections. Save them before you close the page." : ""),

  draw() {
    const text = unsaved ? `Save ${counted(unsaved, "correction")}` : total ? `${counted(total, "correction")} saved` : "Save corrections";
    Object.assign($("#save"), { textContent: text, className: unsaved ? "primary" : "" });
  },

  start() {
    Object.assign(store, { sorting: new Sorting(data.sorting), errors: new Map(data.errors) });
    $("#search").placeholder = "Search by class or file name";
    write($("#keeping"), "This file holds small copies of the photos, and their full paths on your computer. Mind that before you share it.");
    write($("#rerun"), data.rerun);
    adoptOldCorrections();
    readCorrections();
    addEventListener("storage", () => {
      clearTimeout(backend.timer);
      backend.timer = setTimeout(() => { readCorrections(); refresh(); }, 50);
    });
    addEventListener("beforeunload", event => backend.status() && event.preventDefault());
  },
};
