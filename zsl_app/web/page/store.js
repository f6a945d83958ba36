// What is known of the photos. A photo is its number, and a class is its key.

const data = JSON.parse($("#data").textContent);
$("#data").remove();
const everyPhoto = data.paths.map((_, photo) => photo);
const fileName = photo => data.paths[photo].split(/[\\/]/).pop();

const store = {
  classes: new Map(),  // with the removed ones
  corrections: new Map(),  // keys, by photo; an empty list is "none of these"
  switches: {},
  errors: new Map(),
  sorting: null,
  before: null,  // the sorting that "Changed" compares with
  suggestions: [],
  notices: [],
};

/** The model's answers, as `page.sorting` writes them. */
class Sorting {
  constructor(sent) {
    Object.assign(this, sent);
    this.rowOf = new Int32Array(everyPhoto.length).fill(-1);
    sent.photos.forEach((photo, row) => { this.rowOf[photo] = row; });
    this.poor = new Set(sent.poor.map(row => sent.photos[row]));
    this.alone = sent.keys.map(key => [key]);
  }

  /** [key, probability], best first. */
  ranked(photo) {
    const start = this.rowOf[photo] * this.ranks;
    const places = start < 0 ? [] : this.places.slice(start, start + this.ranks).filter(place => place >= 0);
    return places.map((place, rank) => [this.keys[place], this.shares[start + rank] / 1000]);
  }

  /** Null for a photo that it has not reached. */
  labels(photo) {
    const row = this.rowOf[photo], count = this.counts[row];
    if (row < 0) return null;
    return count === 1 ? this.alone[this.places[row * this.ranks]] : this.ranked(photo).slice(0, count).map(([key]) => key);
  }

  /** A tag is least certain at one half; a poor fit is doubtful whatever its score. */
  certainty(photo) {
    if (this.rowOf[photo] < 0) return 2;
    if (this.areTags) return Math.min(...this.ranked(photo).map(([, share]) => Math.abs(2 * share - 1)));
    return this.shares[this.rowOf[photo] * this.ranks] / 1000 - this.poor.has(photo) / 2;
  }
}

const isListed = key => store.classes.get(key)?.removed === false;
const listedClasses = () => [...store.classes.values()].filter(item => !item.removed);
const nameOf = key => store.classes.get(key)?.name ?? "";
const namesOf = keys => keys.map(nameOf).join(", ") || "None of these";

/** Without the classes that were removed; null if that leaves nothing of them. */
function stillListed(keys) {
  if (!keys || keys.every(isListed)) return keys ?? null;
  return keys.some(isListed) ? keys.filter(isListed) : null;
}
const correctionOf = photo => stillListed(store.corrections.get(photo));
const labelsOf = photo => correctionOf(photo) ?? stillListed(store.sorting?.labels(photo));

/** Those that the model has moved since `before`. */
function changedSince(before) {
  const now = store.sorting;
  if (!before || !now || before === now) return [];
  return everyPhoto.filter(photo => {
    const old = before.labels(photo), fresh = now.labels(photo);
    return old && fresh && (old.length !== fresh.length || old.some(key => !fresh.includes(key))) && !correctionOf(photo);
  });
}

/** Every list of photos that the page shows or counts. */
let groups;
function regroup() {
  const byClass = new Map(listedClasses().map(item => [item.key, []]));
  groups = { byClass, none: [], waiting: [], corrected: [], uncorrected: [], changed: changedSince(store.before) };
  for (const photo of everyPhoto) {
    if (store.errors.has(photo)) continue;
    const labels = labelsOf(photo);
    if (!labels) { groups.waiting.push(photo); continue; }
    (correctionOf(photo) ? groups.corrected : groups.uncorrected).push(photo);
    if (!labels.length) groups.none.push(photo);
    for (const key of labels) byClass.get(key).push(photo);
  }
}
