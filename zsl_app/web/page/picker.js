// Choosing a class by typing.

/** How well a name matches: wholly, by its start, by a word's start, or somewhere inside. */
function matchOf(name, typed) {
  const [text, wanted] = [folded(name), folded(typed)];
  if (sameName(name, typed)) return 0;
  if (text.startsWith(wanted)) return 1;
  return text.split(/[^\p{L}\p{N}]+/u).some(word => word.startsWith(wanted)) ? 2 : text.includes(wanted) ? 4 : Infinity;
}
const NEW_CLASS = 3;  // so that "ant" is never taken for "elephant"

/** `choose` gets a class, or null for "none of these". With `among`, only those classes are offered. */
function pick(title, choose, { photo, among } = {}) {
  const dialog = $("#picker"), input = $("#picker input"), shares = new Map(store.sorting?.ranked(photo));
  let options, active;
  const offer = () => {
    const typed = input.value.trim();
    options = (among ?? listedClasses()).map(item => ({ item, text: item.name, share: shares.get(item.key) }));
    if (!among) options.push({ item: null, text: "None of these" });
    for (const option of options) option.match = typed ? matchOf(option.text, typed) : 1;
    if (typed && !among && options.every(({ match }) => match)) {
      options.push({ item: classNamed(typed), text: `New class “${typed}”`, match: NEW_CLASS });
    }
    options = options.filter(({ match }) => match < Infinity).sort((a, b) => a.match - b.match || (b.share ?? -1) - (a.share ?? -1));
    $("#choices").replaceChildren(...options.slice(0, 200).map(({ text, share }, place) => make(
      "div",
      { className: "entry", role: "option", id: `choice-${place}`, onclick: once(() => take(place)) },
      make("span", {}, text),
      make("small", {}, share === undefined ? "" : percent(share)),
    )));
    highlight(0);
  };
  const highlight = place => {
    const choices = [...$("#choices").children];
    active = Math.max(0, Math.min(choices.length - 1, place));
    choices.forEach((choice, at) => { choice.ariaSelected = at === active; });
    choices[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", `choice-${active}`);
  };
  const take = place => {
    if (!options[place]) return;
    dialog.close();
    choose(options[place].item);
  };
  input.onkeydown = event => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    step ? highlight(active + step) : take(active);
  };
  Object.assign(input, { value: "", oninput: offer });
  write($("#picker-title"), title);
  dialog.showModal();
  offer();
}

function pickFor(photos) {
  const verb = store.sorting?.areTags && !view.key ? "Tag" : "Move", photo = photos.length === 1 ? photos[0] : undefined;
  if (photos.length) pick(`${verb} ${counted(photos.length)}`, target => move(photos, target), { photo });
}
