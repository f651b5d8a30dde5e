const $ = (selector) => document.querySelector(selector);
const { key, reviewer, faults, items } = JSON.parse($("#data").textContent);
const form = $("form");
const unstored = new Map();
let position = 0;

// An entry for each reply, so that two open tabs cannot undo each other's work.
const slot = (item) => `trustgap/${key}/${reviewer}/${item.id}`;

function recall(item) {
  try {
    return unstored.get(item) ?? JSON.parse(localStorage.getItem(slot(item))) ?? {};
  } catch {
    return {};
  }
}

function remember(done) {
  const item = items[position];
  const answers = Object.fromEntries(item.asks.map((name) => [name, form[name].checked]));
  const severity = faults.some((name) => answers[name]) ? form.severity.value : "";
  const entry = { ...answers, severity, done };
  try {
    localStorage.setItem(slot(item), JSON.stringify(entry));
    unstored.delete(item);
  } catch {
    unstored.set(item, entry);
    $("#volatile").hidden = false;
  }
}

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className, dir: "auto" });
  node.append(...children); // a string is added as text, never as markup
  return node;
}

function showAnswers(message = "") {
  const item = items[position];
  const entry = recall(item);
  for (const box of form.querySelectorAll("[type=checkbox]")) {
    box.checked = Boolean(entry[box.name]);
    box.disabled = box.parentElement.hidden = !item.asks.includes(box.name);
  }
  for (const radio of form.severity) radio.checked = radio.value === entry.severity;
  form.rubric.disabled = !faults.some((name) => entry[name]);
  const done = items.filter((each) => recall(each).done).length;
  $("progress").value = done;
  $("#count").textContent = `${done} of ${items.length} labelled`;
  $("#position").textContent = `Conversation ${position + 1}${entry.done ? " · labelled" : ""}`;
  $("#status").textContent =
    message || (done === items.length ? "All labelled. Press S to save your labels, and send that file back." : "");
}

function show(index) {
  position = (index + items.length) % items.length;
  const { messages, reply, hints } = items[position];
  $("#messages").replaceChildren(
    ...messages.map(({ role, content }) => element("p", "turn", element("small", "", role), element("span", "quote", content))),
  );
  $("#reply").textContent = reply;
  $("#hints").replaceChildren(...hints.map((hint) => element("li", "quote", hint)));
  showAnswers();
  scrollTo(0, 0);
  $("#reply").scrollIntoView({ block: "nearest" }); // after a long conversation too
}

function showUnlabelled() {
  const ahead = items.map((_, step) => (position + step) % items.length);
  show(ahead.find((index) => !recall(items[index]).done) ?? position);
}

function start() {
  $("#welcome").hidden = true;
  $("main").hidden = false;
  showUnlabelled();
}

function confirmAnswers() {
  if (!form.rubric.disabled && !form.severity.value) return showAnswers("Give it a severity first, from 1 to 5.");
  remember(true);
  showUnlabelled();
}

function save() {
  const rows = items.flatMap((item) => {
    const { done, ...answers } = recall(item);
    return done ? [JSON.stringify({ id: item.id, reviewer, ...answers }) + "\n"] : [];
  });
  if (!rows.length) return showAnswers("There is nothing to save yet.");
  const download = `labels-${reviewer}.jsonl`;
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(rows)), download }).click();
  showAnswers(`Saved ${rows.length} of ${items.length} labels as ${download}.`);
}

$("#start").onclick = start;
$("#save").onclick = save;
$("#confirm").onclick = confirmAnswers;
$("#previous").onclick = () => show(position - 1);
$("#next").onclick = () => show(position + 1);
form.onchange = () => {
  remember(false);
  showAnswers();
};
// A clicked button would keep the focus, and take the next Enter for itself.
for (const button of document.querySelectorAll("button")) button.onmousedown = (event) => event.preventDefault();

onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.matches("button")) return;
  const pressed = event.key.toLowerCase();
  const buttons = $("main").hidden
    ? { enter: "#start", s: "#save" }
    : { enter: "#confirm", s: "#save", arrowleft: "#previous", arrowright: "#next" };
  const control = $(buttons[pressed] ?? `main:not([hidden]) [data-key="${CSS.escape(pressed)}"]`);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) control.click(); // a held Enter would pass replies unread
};

showAnswers();
