// Keeps what is typed into a form until the server has accepted it, and puts it back when the form
// is shown again. Drafts live in this tab alone. They go when the person signs out or another
// signs in. A form that has a `data-secret` field is never kept.

const TEXT = "textarea, input:is([type=text], [type=email], [type=url], [type=number], :not([type]))";
const KEPT = "textarea, select, input:not([type=hidden], [type=password], [type=file])";
const ACCEPTED = "accepted=1";

const person = document.querySelector("[data-person]")?.dataset.person;
let state = { person, drafts: {} };

function load() {
  try {
    const stored = JSON.parse(sessionStorage.getItem("drafts"));
    if (stored && (!person || stored.person === person)) state = stored;
  } catch {
    // Storage is switched off. Drafts then last as long as the page.
  }
}

function save() {
  try {
    sessionStorage.setItem("drafts", JSON.stringify(state));
  } catch {
    // As above, or it is full.
  }
}

// A memory's editor in a list and the one on its own page share a draft.
function keyOf(form) {
  const address = form.getAttribute("hx-post");
  if (!person || !(address || form.getAttribute("method") === "post")) return null;
  if (!form.querySelector(TEXT) || form.querySelector("[data-secret]")) return null;
  const path = new URL(address ?? location.href, location.href).pathname.replace(/\/entry$/, "");
  const valueOf = (name) => form.querySelector(`[name=${name}]`)?.value ?? "";
  return `${path} ${valueOf("do")} ${valueOf("id")}`;
}

const isBox = (field) => field.matches("[type=checkbox], [type=radio]");
const nameOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);

function shown(field) {
  if (isBox(field)) return field.defaultChecked;
  if (!field.options) return field.defaultValue;
  return ([...field.options].find((one) => one.defaultSelected) ?? field.options[0])?.value;
}

// Only the fields that were changed are kept, so the others show their latest values.
function record({ target: field }) {
  const form = field.closest("form");
  const key = form && field.matches(KEPT) && keyOf(form);
  if (!key) return;
  const draft = (state.drafts[key] ??= {});
  const typed = field.type === "checkbox" ? field.checked : field.value;
  if (typed === shown(field)) delete draft[nameOf(field)];
  else draft[nameOf(field)] = { typed, before: shown(field) };
  if (!Object.keys(draft).length) delete state.drafts[key];
  save();
}

function discard(form) {
  delete state.drafts[keyOf(form)];
  save();
  form.querySelector("[data-restored]")?.remove();
}

function announce(form, overtaken) {
  const note = Object.assign(document.createElement("p"), { className: "notice row apart" });
  const changes = overtaken.map((text) => ` Meanwhile it was changed to “${text}”.`).join("");
  const words = Object.assign(document.createElement("span"), {
    textContent: `What you typed is back, and is not saved yet.${changes}`,
  });
  const button = Object.assign(document.createElement("button"), {
    type: "reset",
    className: "small",
    textContent: "Discard it",
  });
  note.dataset.restored = "";
  note.append(words, button);
  form.prepend(note);
  form.closest("details")?.setAttribute("open", "");
}

function restore(form) {
  const draft = state.drafts[keyOf(form)];
  if (!draft) return;
  const overtaken = [];
  let isChanged = false;
  for (const field of form.querySelectorAll(KEPT)) {
    const { typed, before } = draft[nameOf(field)] ?? {};
    const property = isBox(field) ? "checked" : "value";
    const wanted = field.type === "radio" ? field.value === typed : typed;
    if (typed === undefined || field[property] === wanted) continue;
    if (field.options && ![...field.options].some((one) => one.value === typed)) continue;
    if (field.matches(TEXT) && shown(field) && shown(field) !== before) overtaken.push(shown(field));
    field[property] = wanted;
    isChanged = true;
  }
  if (isChanged) announce(form, overtaken);
}

// The server sets a cookie when it accepts a form. Without it, the draft stays.
function settle() {
  if (document.cookie.split("; ").includes(ACCEPTED)) delete state.drafts[state.sent];
  document.cookie = "accepted=; path=/; max-age=0";
  // The page that asks for a confirmation sends the same form again. So does reloading a busy one.
  if (!document.querySelector("[name=agreed], [data-unsent]")) delete state.sent;
  save();
}

function restoreAll() {
  document.querySelectorAll("form").forEach(restore);
}

function reopenEditors() {
  for (const link of document.querySelectorAll("a[hx-get$='/entry?edit']")) {
    if (state.drafts[`${link.pathname} edit `]) link.click();
  }
}

document.addEventListener("input", record);
document.addEventListener("reset", ({ target }) => discard(target));
document.addEventListener("click", ({ target }) => {
  const form = target.closest("[data-cancel]")?.closest("form");
  if (form) discard(form);
});
document.addEventListener("submit", ({ target: form }) => {
  if (form.matches("[action$='/logout/']")) state = { drafts: {} };
  else if (!form.querySelector("[name=agreed]")) state.sent = keyOf(form);
  save();
});
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.requestConfig.verb === "post") settle();
});
document.addEventListener("htmx:afterSwap", restoreAll);
addEventListener("load", reopenEditors);

load();
settle();
restoreAll();
