// Taking the labels out of the app.

let isFinishing = false;

function tellOutcome(text, isProblem = false) {
  Object.assign($("#outcome"), { textContent: text, className: isProblem ? "problem" : "" });
}

const finishing = job => async () => {
  if (isFinishing) return;
  isFinishing = true;
  tellOutcome("Working…");
  try {
    await steps.queue;
    tellOutcome((await job()).join("\n"));
  } catch (error) {
    tellOutcome(error.message, true);
  }
  isFinishing = false;
  if (!$("#finisher").open) toast($("#outcome").textContent);
};

$("#destination").value = data.destination;
$("#finish").onclick = () => $("#finisher").showModal();
$("#to-csv").onclick = finishing(async () => {
  download("labels.csv", await (await ask("csv", {})).blob());
  return ["Your browser is saving labels.csv."];
});
$("#to-folders").onclick = finishing(async () => (await ask("sort", { folder: $("#destination").value, link: $("#link").checked })).json());
$("#to-sidecars").onclick = finishing(async () => (await ask("sidecars", {})).json());
