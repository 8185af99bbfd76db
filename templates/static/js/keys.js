// A control with `data-key` is triggered by that key. Inside a `data-item`, only while that item
// has the focus.

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  const place = items.indexOf(document.activeElement.closest("[data-item]"));
  items[place < 0 ? 0 : place + step]?.focus();
}

function controlFor(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const own = document.activeElement.closest("[data-item]")?.querySelector(selector);
  return own ?? [...document.querySelectorAll(selector)].find((one) => !one.closest("[data-item]"));
}

function whileTyping(event) {
  const form = event.target.form;
  if (event.key === "Escape") form?.querySelector("[data-cancel]")?.click();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    form?.querySelector("button:not([type])")?.click();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    whileTyping(event);
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") {
    move(event.key === "j" ? 1 : -1);
    return;
  }
  // A key that is held down must not approve the whole inbox.
  const control = event.repeat ? null : controlFor(event.key);
  if (!control) return;
  event.preventDefault();
  if (control.matches("[type=search]")) control.focus();
  else control.click();
});
