// One photo at full size.

const viewer = { photos: [], place: 0, zoom: 1, x: 0, y: 0, grip: null };
const MOST_ZOOM = 16;
const viewed = () => viewer.photos[viewer.place];

function openViewer(cell) {
  viewer.photos = grid.cells;
  $("#viewer").showModal();
  $("#stage").focus();
  turnTo(cell);
}

function turnTo(place) {
  if (!(place in viewer.photos)) return;
  viewer.place = place;
  const photo = viewed(), picture = $("#stage img"), large = new Image();
  picture.src = backend.picture(photo, "small");
  viewer.loading?.removeAttribute("src");
  viewer.loading = Object.assign(large, { onload: () => { picture.src = large.src; }, src: backend.picture(photo, "large") });
  zoomTo(1);
  drawViewer();
}

function drawViewer() {
  if (!$("#viewer").open) return;
  const photo = viewed(), { label, badge } = verdictOf(photo);
  write($("#viewer-label"), [label, badge].filter(Boolean).join(" · "));
  write($("#viewer-path"), data.folder + data.paths[photo]);
  write($("#viewer-place"), `${number(viewer.place + 1)} of ${number(viewer.photos.length)}`);
  $("#previous").ariaDisabled = viewer.place === 0;
  $("#next").ariaDisabled = viewer.place === viewer.photos.length - 1;
  drawActions($("#viewer .actions"), [photo]);
}

/** The point under the pointer stays where it is. */
function zoomTo(wanted, event) {
  const box = $("#stage").getBoundingClientRect(), zoom = Math.max(1, Math.min(MOST_ZOOM, wanted));
  const [x, y] = event ? [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2] : [0, 0];
  const within = (offset, side) => Math.max(-(zoom - 1) * side / 2, Math.min((zoom - 1) * side / 2, offset));
  viewer.x = within(x - (x - viewer.x) * zoom / viewer.zoom, box.width);
  viewer.y = within(y - (y - viewer.y) * zoom / viewer.zoom, box.height);
  viewer.zoom = zoom;
  Object.assign($("#stage img").style, { translate: `${viewer.x}px ${viewer.y}px`, scale: zoom });
  $("#stage").classList.toggle("zoomed", zoom > 1);
}

$("#stage").onwheel = event => { event.preventDefault(); zoomTo(viewer.zoom * 1.002 ** -event.deltaY, event); };
$("#stage").onpointerdown = event => {
  viewer.grip = { x: event.clientX, y: event.clientY, from: [viewer.x, viewer.y] };
  $("#stage").setPointerCapture(event.pointerId);
};
$("#stage").onpointermove = ({ clientX, clientY }) => {
  const { grip } = viewer;
  if (!grip) return;
  Object.assign(viewer, { x: grip.from[0] + clientX - grip.x, y: grip.from[1] + clientY - grip.y });
  zoomTo(viewer.zoom);
};
$("#stage").onpointerup = event => {  // a click zooms, and a swipe turns the page
  const { grip } = viewer;
  viewer.grip = null;
  if (!grip) return;
  const across = event.clientX - grip.x;
  if (Math.hypot(across, event.clientY - grip.y) < DRAG_FROM) zoomTo(viewer.zoom > 1 ? 1 : 3, event);
  else if (viewer.zoom === 1 && Math.abs(across) > EDGE) turnTo(viewer.place - Math.sign(across));
};

const VIEWER_KEYS = {
  ArrowLeft: $("#previous").onclick = () => turnTo(viewer.place - 1),
  ArrowRight: $("#next").onclick = () => turnTo(viewer.place + 1),
  "+": $("#zoom-in").onclick = () => zoomTo(viewer.zoom * 1.5),
  "-": $("#zoom-out").onclick = () => zoomTo(viewer.zoom / 1.5),
};
$("#viewer").onkeydown = event => isAdding(event) || VIEWER_KEYS[event.key === "=" ? "+" : event.key]?.();
$("#viewer").onclose = () => {
  const cell = grid.cells.indexOf(viewed());
  $("main").append($("#toast"));
  if (cell >= 0) reveal(grid.cursor = selection.anchor = cell);
  select(cell >= 0 && selection.photos.size === 1 ? [viewed()] : selection.photos);
  keepFocus();
};
