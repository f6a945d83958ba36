// Which photos each view shows, in sections.

const view = { id: "all", key: null, order: "unsure", found: null };  // `key` is a class's

function ordered(photos, order = view.order) {
  if (order === "name" || !store.sorting) return photos;
  const sign = order === "sure" ? -1 : 1, rank = new Float32Array(everyPhoto.length);
  for (const photo of photos) rank[photo] = correctionOf(photo) ? 3 : sign * store.sorting.certainty(photo);
  return photos.toSorted((a, b) => rank[a] - rank[b]);
}

/** A long list is cut to the classes that have photos, largest first. */
function shownClasses() {
  const classes = listedClasses(), size = item => groups.byClass.get(item.key).length;
  return backend.edits || classes.length <= 50 ? classes : classes.filter(size).sort((a, b) => size(b) - size(a));
}

function overview() {
  if (!groups.byClass.size && !groups.none.length) return [{ photos: groups.waiting }];
  const section = (title, photos, ...opens) => ({ title, photos: ordered(photos, "sure"), opens });
  return [
    ...shownClasses().map(({ key, name }) => section(name, groups.byClass.get(key), "class", key)),
    section("None of these", groups.none, "none"),
    section("Not sorted yet", groups.waiting, "waiting"),
  ].filter(({ photos }) => photos.length);
}

const VIEWS = {
  all: {
    title: "All photos",
    always: true,
    photos: () => everyPhoto.filter(photo => !store.errors.has(photo)),
    sections: overview,
    note: () => (groups.byClass.size
      ? "The surest photos of each class. Open a class to check the others."
      : "Type a few class names, or pick some of those seen in these photos."),
  },
  unsure: {
    title: "Least certain",
    photos: () => groups.uncorrected,
    order: "unsure",
    isUncounted: true,
    note: () => "Corrections here teach the model the most.",
  },
  none: { title: "None of these", always: true, photos: () => groups.none, note: () => "No listed class fits them." },
  corrected: { title: "Corrections", always: true, photos: () => groups.corrected, order: "name", note: () => "The labels that you gave. They always stand." },
  changed: { title: "Changed by learning", always: "server", photos: () => groups.changed, note: () => "The model moved these after it learnt from your corrections." },
  waiting: { title: "Not sorted yet", photos: () => (groups.byClass.size ? groups.waiting : []), order: "name", note: () => "They get their labels as they are read." },
  unreadable: {
    title: "Unreadable",
    photos: () => [...store.errors.keys()],
    sections: () => [{ photos: [...store.errors.keys()], areFailures: true }],
    note: () => "These files could not be read as photos.",
  },
  class: {
    photos: () => groups.byClass.get(view.key) ?? [],
    note: () => store.sorting?.notes[store.sorting.keys.indexOf(view.key)] ?? "",
  },
  search: {
    photos: () => [],
    sections: () => view.found.sections.filter(({ photos }) => photos.length),
    note: () => view.found.note,
  },
};

function currentSections() {
  const { sections, photos, order } = VIEWS[view.id];
  return sections?.() ?? [{ photos: ordered(photos(), order) }];
}

function show(id, key = null, found = null) {
  if (id !== "search") $("#search").value = "";
  Object.assign(view, { id, key, found });
  $("#menu").ariaExpanded = "false";
  select([]);
  grid.cursor = selection.anchor = 0;
  $("#grid").scrollTop = 0;
  refresh(true);
}

/** Photos do not move while the user is choosing among them, unless that is `asked` for. */
function refresh(asked = false) {
  regroup();
  if (view.id === "class" && !isListed(view.key)) return show("all");
  grid.isStale = !asked && (selection.photos.size > 0 || Boolean(selection.drag) || $("#viewer").open);
  drawSidebar();
  drawToolbar();
  if (!grid.isStale) layOut(currentSections());
  drawGrid();
  drawViewer();
  keepFocus();
}

let searchable;
function named(text) {
  searchable ??= data.paths.map(folded);
  const words = folded(text).split(/\s+/), matches = name => words.every(word => name.includes(word));
  const classes = listedClasses().filter(item => matches(folded(item.name)));
  return [
    ...classes.map(({ key, name }) => ({ title: `In the class “${name}”`, photos: groups.byClass.get(key), opens: ["class", key] })),
    { title: "By file name", photos: everyPhoto.filter(photo => matches(searchable[photo]) && !store.errors.has(photo)) },
  ];
}

/** Names match at once. The model's matches follow, and the others then shrink to a few rows. */
function search(text) {
  clearTimeout(search.timer);
  if (!text) return show("all");
  const found = { title: `“${text}”`, sections: named(text), note: backend.findsWords ? "Looking…" : "Matches in the names of classes, folders and files." };
  show("search", null, found);
  if (!backend.findsWords) return;
  search.timer = setTimeout(() => fill(found, { text }, photos => {
    const byName = found.sections.at(-1), only = { ...found, sections: [{ ...byName }], note: "Matches in the names of folders and files." };
    byName.opens = ["search", null, only];
    return [...found.sections, { title: "By what they show", photos }];
  }), 100);
}

function findAlike(photos) {
  $("#viewer").close();
  const found = { title: photos.length > 1 ? `Like ${counted(photos.length)}` : `Like ${fileName(photos[0])}`, sections: [], note: "Looking…" };
  show("search", null, found);
  fill(found, { like: photos }, alike => [{ photos: alike }]);
}

/** One search at a time, and none that the user has left behind. */
function fill(found, query, sectionsOf) {
  fill.queue = Promise.resolve(fill.queue).then(async () => {
    if (view.found !== found) return;
    try {
      found.sections = sectionsOf(await backend.search(query));
      found.note = "The closest come first, so the later ones may not match.";
    } catch (error) {
      found.note = error.message;
    }
    if (view.found === found) refresh();
  });
}
