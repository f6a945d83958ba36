// The photos, of which only those near the screen are elements.

const GAP = 12, CAPTION = 54, HEADER = 46, FAILURE = 68, LEAST_WIDTH = 150, PREVIEW_ROWS = 1;
const grid = { sections: [], rows: [], cells: [], cursor: 0, shown: new Map(), scrolled: 0, isStale: false };

/** Each row is a section's header, or a run of `cells` from `start` to `stop`. */
function layOut(sections = grid.sections) {
  const width = $("#canvas").clientWidth, least = width < 2 * LEAST_WIDTH + GAP ? 110 : LEAST_WIDTH;
  const columns = Math.max(1, Math.floor((width + GAP) / (least + GAP))), side = (width + GAP) / columns - GAP;
  const rows = [], cells = [], previewRows = Math.max(PREVIEW_ROWS, Math.floor(6 / Math.max(columns, sections.length)));
  let top = 6;
  for (const section of sections) {
    const photos = section.opens ? section.photos.slice(0, previewRows * columns) : section.photos;
    if (section.title) rows.push({ section, top, bottom: top += HEADER, isCut: photos.length < section.photos.length });
    const [across, height] = section.areFailures ? [1, FAILURE] : [columns, side + CAPTION];
    for (let first = 0; first < photos.length; first += across) {
      const start = cells.length, stop = cells.push(...photos.slice(first, first + across));
      rows.push({ section, start, stop, top, bottom: top + height });
      top += height + GAP / 2;
    }
  }
  Object.assign(grid, { sections, rows, cells, width, side, cursor: Math.max(0, Math.min(grid.cursor, cells.length - 1)) });
  $("#canvas").style.height = `${top + GAP}px`;
  $("#empty").hidden = cells.length > 0 || view.found?.note === "Looking…";
  write($("#empty"), view.id === "search" ? "Nothing matches." : "No photos here.");
}

function rowsBetween(top, bottom) {
  let low = 0, high = grid.rows.length;
  while (low < high) grid.rows[low + high >> 1].bottom < top ? low = (low + high >> 1) + 1 : high = low + high >> 1;
  for (high = low; grid.rows[high]?.top <= bottom;) high++;
  return grid.rows.slice(low, high);
}
const rowOfCell = cell => grid.rows.find(row => row.start <= cell && cell < row.stop);
const leftOf = (row, cell) => (cell - row.start) * (grid.side + GAP);

function drawGrid() {
  const { scrollTop, clientHeight } = $("#grid"), shown = new Map();
  // While the scroll bar is being dragged, pictures would be gone before they came.
  const isFlying = Math.abs(scrollTop - grid.scrolled) > clientHeight;
  grid.scrolled = scrollTop;
  const place = (key, create, row, left, width) => {
    const element = grid.shown.get(key) ?? $("#canvas").appendChild(create());
    Object.assign(element.style, { translate: `${left}px ${row.top}px`, width: `${width}px`, height: `${row.bottom - row.top}px` });
    shown.set(key, element);
    return element;
  };
  for (const row of rowsBetween(scrollTop - clientHeight / 3, scrollTop + 1.5 * clientHeight)) {
    const { section } = row, name = `${section.opens?.[1]} ${section.title}`;
    if (row.stop === undefined) drawHeader(place(name, newHeader, row, 0, grid.width), row);
    for (let cell = row.start; cell < row.stop; cell++) {
      const photo = grid.cells[cell];
      if (section.areFailures) place(`failure ${photo}`, () => newFailure(photo), row, 0, grid.width);
      else drawCard(place(`${photo} ${name}`, newCard, row, leftOf(row, cell), grid.side), cell, isFlying);
    }
  }
  for (const [key, element] of grid.shown) {
    if (shown.has(key)) continue;
    element.querySelector("img")?.removeAttribute("src");  // which ends its download
    element.remove();
  }
  grid.shown = shown;
  $("#grid").setAttribute("aria-activedescendant", `cell-${grid.cursor}`);
  clearTimeout(grid.landing);
  if (isFlying) grid.landing = setTimeout(drawGrid, 80);
}

const newHeader = () => make("div", { className: "section" }, make("b"), make("small"), make("button", { className: "link", tabIndex: -1 }));
const newFailure = photo => make("div", { className: "failure" }, make("b", { title: data.folder + data.paths[photo] }, data.paths[photo]), store.errors.get(photo));

function drawHeader(element, { section, isCut }) {
  const [title, count, more] = element.children;
  write(title, section.title);
  write(count, number(section.photos.length));
  write(more, isCut ? "Show all" : "Open");
  Object.assign(more, { hidden: !section.opens, onclick: () => show(...section.opens) });
}

function newCard() {
  const part = className => make("div", { className });
  const caption = make("div", { className: "caption" }, part("label"), part("detail"));
  return make("div", { className: "card", role: "option" }, make("img", { alt: "", decoding: "async" }), part("check"), part("score"), caption);
}

/** What to say about a photo: its label, a badge, and a line below. */
function verdictOf(photo) {
  const labels = labelsOf(photo), [best] = store.sorting?.ranked(photo).filter(([key]) => isListed(key)) ?? [];
  if (correctionOf(photo)) return { label: namesOf(labels), badge: "✓ yours", kind: "corrected" };
  if (!labels) return { label: "", badge: "" };
  const detail = view.id === "changed" && store.before?.labels(photo) && `was: ${namesOf(store.before.labels(photo))}`;
  if (!labels.length) return { label: namesOf(labels), badge: "", detail: detail || best && `nearest: ${nameOf(best[0])}` };
  const isPoor = store.sorting.poor.has(photo);
  return { label: namesOf(labels), badge: isPoor ? "poor fit" : percent(best[1]), kind: isPoor && "poor", detail };
}

function drawCard(card, cell, withoutPicture) {
  const photo = grid.cells[cell], { label, badge, kind, detail } = verdictOf(photo), [picture, , score, caption] = card.children;
  const className = `card ${kind || ""} ${cell === grid.cursor ? "cursor" : ""}`;
  Object.assign(card, { cell, className, id: `cell-${cell}`, title: `${label}\n${data.paths[photo]}`.trim(), ariaSelected: selection.photos.has(photo) });
  if (!withoutPicture && !picture.src) picture.src = backend.picture(photo, "small");
  write(score, badge);
  write(caption.firstChild, label);
  write(caption.lastChild, detail || fileName(photo));
}

function reveal(cell) {
  const row = rowOfCell(cell), box = $("#grid");
  if (row) box.scrollTop = Math.min(row.top - HEADER, Math.max(box.scrollTop, row.bottom + GAP - box.clientHeight));
}
