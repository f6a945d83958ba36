// The backend of `zsl serve`: the work lives in the server, which tells every tab what changes.

const GONE = "zsl has stopped. All that you did before is saved: start `zsl serve` again, and open its new address.";
const server = { revision: 0, edits: 0, read: 0, problem: "", isGone: false, learning: null, waiting: [], notices: [] };

async function ask(action, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(action, options).catch(() => { throw new Error(`That was not done. ${GONE}`); });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function takeNews({ revision, work, sorting, errors, suggestions, notices, model, read, finished }) {
  if (work) {
    store.classes = new Map(work.classes.map(item => [item.key, item]));
    [store.corrections, store.switches, server.edits] = [new Map(work.corrections), work.switches, work.edits];
  }
  if (sorting) {
    server.problem = sorting.problem ?? "";
    store.sorting = sorting.problem ? null : new Sorting(sorting);
  }
  if (notices) {
    const fresh = notices.find(([isWarning, text]) => isWarning && !store.notices.some(([, old]) => old === text));
    store.notices = [...server.notices, ...notices.slice(-5)];
    if (fresh && !isFinishing) toast(fresh[1]);
  }
  if (errors) store.errors = new Map(errors);
  if (suggestions) store.suggestions = suggestions;
  if (model) backend.findsWords = model.words;
  if (finished && isFinishing) tellOutcome(`Working: ${number(finished)} of ${counted(everyPhoto.length)}…`);
  Object.assign(server, { revision, read: read ?? server.read });
  if (work || sorting || errors) refresh();
  else { drawSidebar(); drawToolbar(); }
  if (sorting) tellWhatWasLearnt();
  server.waiting = server.waiting.filter(isOver => !isOver());
}

function tellWhatWasLearnt() {
  const { learning } = server;
  if (!learning || !store.sorting || store.sorting.edits <= learning.edits) return;
  const count = changedSince(learning.from).length;
  server.learning = null;
  if (count) toast(`Learning from that changed ${counted(count, "other photo")}.`, "Show", () => { $("#viewer").close(); show("changed"); });
}

async function listen() {
  for (;;) {
    const response = await fetch(`news/${server.revision}`).catch(() => null);
    const news = response?.ok && await response.json().catch(() => null);
    if (server.isGone !== !news) {
      server.isGone = !news;
      drawToolbar();
      server.waiting = server.waiting.filter(isOver => !isOver());
    }
    if (news && news.revision > server.revision) takeNews(news);
    // A tab in the background leaves the browser's few connections to the others.
    if (!news || document.hidden && !server.waiting.length) await new Promise(resolve => setTimeout(resolve, 1000));
  }
}

const backend = {
  kind: "server",
  edits: true,
  findsWords: false,
  picture: (photo, size) => `${size}/${photo}`,
  newKey: () => `c${crypto.randomUUID().slice(0, 8)}`,
  search: async query => (await ask("search", query)).json(),

  async change(patch) {
    if (patch.corrections?.length) {
      store.before ??= store.sorting;
      server.learning ??= { from: store.sorting, edits: server.edits };
    } else {
      store.before = server.learning = null;
    }
    const revision = await (await ask("change", patch)).json();
    await new Promise(resolve => {
      const isOver = () => (server.isGone || server.revision >= revision) && !resolve();
      if (!isOver()) server.waiting.push(isOver);
    });
  },

  status() {
    const { sorting } = store, total = everyPhoto.length;
    if (server.isGone || server.problem && groups.byClass.size) return server.isGone ? GONE : server.problem;
    if (!server.read) return "Starting the model…";
    if (server.read < total) return `Reading photos: ${number(server.read)} of ${number(total)}. You can work meanwhile.`;
    if (!groups.byClass.size || store.errors.size === total) return "";
    if (!sorting || sorting.edits < server.edits) return "Sorting…";
    if (sorting.stage === "tagging") return `Tagging: ${number(sorting.photos.length)} of ${counted(total)}.`;
    return sorting.stage === "checking" ? "Sorted. Taking a closer look at the doubtful photos…" : "";
  },

  draw() {
    Object.assign($("#progress"), { max: everyPhoto.length, value: server.read, hidden: server.read === everyPhoto.length });
    $("#search").placeholder = backend.findsWords ? "Search by content or file name" : "Search by file name";
    drawClassControls();
  },

  start() {
    store.notices = server.notices = data.passedOver ? [[false, data.passedOver]] : [];
    write($("#keeping"), `Saved as you go, in ${data.file}`);
    listen();
  },
};
