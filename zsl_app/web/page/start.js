// The last script: everything is defined by now.

for (const element of document.querySelectorAll("[data-only]")) if (element.dataset.only !== backend.kind) element.remove();
const folderName = data.folder.split(/[\\/]/).at(-2) || "Photos";
document.title = `${folderName} · ${document.title}`;
write($("#folder"), folderName);
write($("#total"), counted(everyPhoto.length));
backend.start();
$("#grid").focus({ focusVisible: false });
refresh(true);

$("#grid").onscroll = drawGrid;
new ResizeObserver(() => { layOut(); drawGrid(); }).observe($("#grid"));
