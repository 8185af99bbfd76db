const SHOWN_MILLISECONDS = 6000;

export function fadeLater(toast) {
  toast.addEventListener("click", () => getSelection().isCollapsed && toast.remove());
  // A refusal or a warning stays until it is clicked: it may hold typed text, or what to do next.
  if (!toast.matches(".bad, .warn")) setTimeout(() => toast.remove(), SHOWN_MILLISECONDS);
}

export function say(text, { bad = false } = {}) {
  const toast = document.createElement("p");
  toast.className = bad ? "toast bad" : "toast";
  toast.textContent = text;
  document.getElementById("toasts")?.replaceChildren(toast);
  fadeLater(toast);
}
