// Changes to the work, and undoing them. A patch has whole classes, photos' corrections (null for none) and switches.

const steps = { done: [], undone: [], queue: Promise.resolve() };
const sameName = (a, b) => folded(a).replace(/[\s_+'’-]/g, "") === folded(b).replace(/[\s_+'’-]/g, "");

function inverseOf({ classes = [], corrections = [], switches = {} }) {
  return {
    classes: classes.map(item => store.classes.get(item.key) ?? { ...item, removed: true }),
    corrections: corrections.map(([photo]) => [photo, store.corrections.get(photo) ?? null]),
    switches: Object.fromEntries(Object.keys(switches).map(name => [name, Boolean(store.switches[name])])),
  };
}

/** One at a time, so that each starts from what the last one left. Resolves to whether it was kept. */
function inTurn(step, complain = toast) {
  steps.queue = steps.queue.then(step).then(() => true, error => { complain(error.message); return false; });
  return steps.queue.finally(() => refresh(true));
}

async function send(patch, message, stack) {
  const inverse = inverseOf(patch);
  await backend.change(patch);
  stack.push({ patch: inverse, message });
}

/** `plan` gives the patch and what to call it. */
function edit(plan, complain) {
  return inTurn(async () => {
    const [patch, message] = plan();
    await send(patch, message, steps.done);
    steps.undone = [];
    toast(message, "Undo", undo);
  }, complain);
}

function replay(from, to, word) {
  return inTurn(async () => {
    const step = steps[from].at(-1);
    if (!step) return;
    await send(step.patch, step.message, steps[to]);
    steps[from].pop();
    toast(`${word}: ${step.message}`);
  });
}
const undo = () => replay("done", "undone", "Undone");
const redo = () => replay("undone", "done", "Done again");

/** The class of that name, brought back if it was removed, or else a new one. */
function classNamed(name) {
  const same = [...store.classes.values()].filter(item => sameName(item.name, name));
  const known = same.find(item => !item.removed) ?? same.at(-1);
  return { key: backend.newKey(name), name, description: "", synonyms: [], ...known, removed: false };
}

/** To `target`, which is a class or null for "none of these". Among tags it takes the place of the class in view. */
function move(photos, target) {
  const from = view.key, areTags = store.sorting?.areTags;
  const keysFor = photo => {
    const others = target && areTags ? (labelsOf(photo) ?? []).filter(key => key !== from) : [];
    return target ? [...new Set([target.key, ...others])] : [];
  };
  const verb = target && areTags && !from ? "tagged" : "moved to";
  return correct(photos, keysFor, `${verb} “${target?.name ?? "None of these"}”`, target && !isListed(target.key) ? [target] : []);
}

const untag = (photos, key) => correct(photos, photo => (labelsOf(photo) ?? []).filter(it => it !== key), `no longer tagged “${nameOf(key)}”`);
const confirmLabels = photos => correct(photos.filter(labelsOf), labelsOf, "confirmed");
const uncorrect = photos => correct(photos.filter(correctionOf), () => null, "left to the model again");

function correct(photos, keysFor, what, classes = []) {
  const chosen = photos.filter(photo => !store.errors.has(photo));
  if (!chosen.length) return;
  if (!$("#viewer").open) select([]);
  return edit(() => [{ classes, corrections: chosen.map(photo => [photo, keysFor(photo)]) }, `${counted(chosen.length)} ${what}.`]);
}
