import "./drafts.js";
import "./keys.js";
import { fadeLater, say } from "./toasts.js";

const YEAR_SECONDS = 365 * 24 * 3600;
const DOUBLE_CLICK_MILLISECONDS = 2000;
const FIELD = "textarea, select, input:not([type=hidden])";

function keep(name, value) {
  document.cookie = `${name}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

function switchTheme() {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = root.dataset.theme === "auto" ? prefersDark : root.dataset.theme === "dark";
  const wanted = isDark ? "light" : "dark";
  root.dataset.theme = (wanted === "dark") === prefersDark ? "auto" : wanted;
  keep("theme", root.dataset.theme);
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(text.textContent);
    say("Copied.");
  } catch {
    // Browsers deny the clipboard to pages that are served over plain HTTP.
    getSelection().selectAllChildren(text);
    say("Selected. Copy it with your keyboard.");
  }
}

function countSelected() {
  const everything = document.querySelector("[data-everything]:checked")?.value.split(" ");
  const count = (everything ?? document.querySelectorAll("[name=selected]:checked")).length;
  document.querySelector("[data-selected]")?.replaceChildren(count.toLocaleString("en"));
}

function tickAll(checked) {
  for (const box of document.querySelectorAll("[name=selected]")) box.checked = checked;
  countSelected();
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // For one of a form's several buttons. A whole form asks when it is submitted.
  const question = target.closest("button[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (target.closest("[data-theme-switch]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
  if (target.closest("[data-select-all]")) tickAll(true);
  const opened = target.closest("details.disclosure:not([open]) > summary")?.parentElement;
  if (opened) setTimeout(() => opened.querySelector(FIELD)?.focus());
});
document.addEventListener("change", ({ target }) => {
  // Unticking one memory must take it out, so it ends a selection of every match.
  const everything = document.querySelector("[data-everything]");
  if (target === everything) tickAll(everything.checked);
  else if (everything && target.name === "selected") everything.checked = false;
  countSelected();
});
// The event comes before the boxes are cleared.
document.addEventListener("reset", () => setTimeout(countSelected));
addEventListener("pageshow", countSelected);

// The server acts once on a form that is sent twice. But the browser would drop the first answer,
// and with it the new session that signing in or changing a password gives.
let lastSent = {};
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const isRepeat =
    lastSent.form === form &&
    lastSent.submitter === submitter &&
    Date.now() - lastSent.at < DOUBLE_CLICK_MILLISECONDS;
  const question = form.dataset.confirm;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else lastSent = { form, submitter, at: Date.now() };
});

// A form that is still on the page after its answer may be sent again on purpose.
let answers = 0;
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") detail.parameters.answers_seen = answers;
});
document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.requestConfig.verb === "post" && detail.xhr.status < 400) answers++;
});

// A refused form comes back as the same fragment, and takes the old one's place. Any other failure
// leaves the page as it is, with all that was typed, and says why.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { status, responseText } = detail.xhr;
  if (status < 400 || detail.requestConfig.elt.id === "live") return;
  const reply = new DOMParser().parseFromString(responseText, "text/html");
  if (reply.getElementById(detail.target.id)) {
    detail.shouldSwap = true;
    detail.isError = false;
  } else if (status === 401) {
    say("You are signed out. Reload to sign in: what you typed is kept.", { bad: true });
  } else {
    const problem = reply.querySelector("[data-problem]")?.textContent;
    say(problem ?? "This is gone, or no longer shared with you.", { bad: true });
  }
});

document.addEventListener("htmx:sendError", ({ target }) => {
  if (target.id !== "live") say("The server did not answer. Try again.", { bad: true });
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.dataset.said) say(target.dataset.said);
  if (target.matches("[data-item]")) (target.querySelector("textarea") ?? target).focus();
});

keep("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
document.querySelectorAll(".toast").forEach(fadeLater);
document.querySelector("main [aria-invalid=true], main [role=alert][tabindex]")?.focus();

// After a decision, focus the item that took its place.
const inbox = document.querySelector("[data-inbox]");
if (inbox && location.hash) {
  (document.getElementById(location.hash.slice(1)) ?? inbox.lastElementChild)?.focus();
} else {
  inbox?.firstElementChild?.focus({ preventScroll: true });
}

// Reloading a page that answered a form, such as with a new token, must not send the form again.
const once = document.querySelector("[data-once]");
if (once) history.replaceState(null, "", once.dataset.once || location.href);
