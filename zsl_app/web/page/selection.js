// Choosing photos by mouse, finger and keyboard, and dragging them to a class.

const selection = { photos: new Set(), anchor: 0, drag: null, wasDragged: false };
const DRAG_FROM = 6, EDGE = 40;  // pixels

function select(photos) {
  selection.photos = new Set([...photos].filter(photo => !store.errors.has(photo)));
  if (grid.isStale && !selection.photos.size && !selection.drag) return refresh();
  drawGrid();
  drawToolbar();
}

const toggled = photo => (selection.photos.has(photo) ? [...selection.photos].filter(it => it !== photo) : [...selection.photos, photo]);
const cellsBetween = (a, b) => grid.cells.slice(Math.min(a, b), Math.max(a, b) + 1);
const isAdding = event => event.ctrlKey || event.metaKey;
const cellAt = event => event.target.closest(".card")?.cell;

$("#grid").onclick = event => {
  const cell = cellAt(event), photo = grid.cells[cell];
  if (selection.wasDragged || event.target.closest("button")) return;
  if (cell === undefined) return select([]);
  grid.cursor = cell;
  if (event.shiftKey) return select([...(isAdding(event) ? selection.photos : []), ...cellsBetween(selection.anchor, cell)]);
  selection.anchor = cell;
  select(isAdding(event) || selection.isTouch || event.target.matches(".check") ? toggled(photo) : [photo]);
};
$("#grid").ondblclick = event => cellAt(event) === undefined || event.target.matches(".check") || openViewer(cellAt(event));

function inCanvas({ clientX, clientY }) {
  const { left, top } = $("#canvas").getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

$("#grid").onpointerdown = event => {
  Object.assign(selection, { wasDragged: false, isTouch: event.pointerType === "touch" });
  const isOnScrollBar = event.target === $("#grid") && event.offsetX >= $("#grid").clientWidth;
  if (event.button || selection.isTouch || isOnScrollBar || event.target.closest("button, .failure")) return;
  const photo = grid.cells[cellAt(event)], kept = isAdding(event) || event.shiftKey ? [...selection.photos] : [];
  selection.drag = { start: inCanvas(event), photo, kept, isCarrying: selection.photos.has(photo) && !kept.length };
};

addEventListener("pointermove", event => {
  const { drag } = selection;
  if (!drag) return;
  const { x, y } = inCanvas(drag.last = event);
  if (selection.wasDragged || Math.hypot(x - drag.start.x, y - drag.start.y) < DRAG_FROM) return;
  selection.wasDragged = true;
  followDrag();
});

/** Once a frame, so that the band goes on scrolling while the pointer rests at an edge. */
function followDrag(_, isLast = false) {
  const { drag } = selection;
  if (!drag) return;
  const { clientX, clientY } = drag.last, box = $("#grid").getBoundingClientRect();
  const target = document.elementFromPoint(clientX, clientY)?.closest(".entry[data-drop]");
  if (target && !drag.isCarrying && drag.photo !== undefined) {  // it was meant as a drag of that one photo
    drag.isCarrying = true;
    select([drag.photo]);
  }
  $("#band").hidden = drag.isCarrying;
  $("#carried").hidden = !drag.isCarrying;
  $(".target")?.classList.remove("target");
  if (drag.isCarrying) {
    target?.classList.add("target");
    write($("#carried"), counted(selection.photos.size));
    $("#carried").style.translate = `${clientX}px ${clientY}px`;
  } else {
    $("#grid").scrollTop += (Math.max(0, clientY - box.bottom + EDGE) - Math.max(0, box.top + EDGE - clientY)) / 2;
    stretchBand(drag.start, inCanvas(drag.last), drag.kept);
  }
  if (!isLast) requestAnimationFrame(followDrag);
}

function stretchBand(from, to, kept) {
  const [left, right] = [from.x, to.x].sort((a, b) => a - b), end = $("#canvas").offsetHeight;
  const [top, bottom] = [from.y, to.y].map(y => Math.min(y, end)).sort((a, b) => a - b), photos = [...kept];
  Object.assign($("#band").style, { translate: `${left}px ${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
  for (const row of rowsBetween(top, bottom)) {
    for (let cell = row.start; cell < row.stop; cell++) {
      if (leftOf(row, cell) < right && leftOf(row, cell) + grid.side > left) photos.push(grid.cells[cell]);
    }
  }
  select(photos);
}

function endDrag(event) {
  if (!selection.drag) return;
  if (selection.wasDragged) followDrag(null, true);
  const target = $(".target");
  target?.classList.remove("target");
  $("#band").hidden = $("#carried").hidden = true;
  selection.drag = null;
  if (target && event.type === "pointerup") move([...selection.photos], store.classes.get(target.dataset.drop) ?? null);
  else setTimeout(() => select(selection.photos));  // after the click, which is for the photos as they stand
}
addEventListener("pointerup", endDrag);
addEventListener("pointercancel", endDrag);

/** The cell in the same column, `count` rows of photos away. */
function cellBelow(cell, count) {
  const rows = grid.rows.filter(row => row.stop), from = rowOfCell(cell);
  const to = rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(from) + count))];
  return Math.min(to.stop - 1, to.start + cell - from.start);
}

$("#grid").onkeydown = event => {
  const { cursor, cells } = grid, page = Math.max(1, Math.floor($("#grid").clientHeight / (grid.side + CAPTION)));
  if (!cells.length || event.altKey || view.id === "unreadable") return;
  const rows = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page }[event.key];
  const next = rows ? cellBelow(cursor, rows) : { ArrowLeft: cursor - 1, ArrowRight: cursor + 1, Home: 0, End: cells.length - 1 }[event.key];
  if (next !== undefined) {
    const isFirstStep = !selection.photos.size && !isAdding(event) && !event.shiftKey && event.key.startsWith("Arrow");
    if (!selection.photos.size) selection.anchor = cursor;
    reveal(grid.cursor = isFirstStep ? cursor : Math.max(0, Math.min(cells.length - 1, next)));
    if (!event.shiftKey) selection.anchor = grid.cursor;
    select(isAdding(event) && !event.shiftKey ? selection.photos : cellsBetween(selection.anchor, grid.cursor));
  } else if (event.key === " ") select(toggled(cells[cursor]));
  else if (event.key === "Enter") openViewer(cursor);
  else return;
  event.preventDefault();
};
