const SHOWN_MILLISECONDS = 6000;

export function fadeLater(toast) {
  toast.addEventListener("click", () => getSelection().isCollapsed && toast.remove());
  // A refusal stays until it is clicked, since it may hold what the person typed.
  if (!toast.classList.contains("bad")) setTimeout(() => toast.remove(), SHOWN_MILLISECONDS);
}

export function say(text, { bad = false } = {}) {
  const toast = document.createElement("p");
  toast.className = bad ? "toast bad" : "toast";
  toast.textContent = text;
  document.getElementById("toasts")?.replaceChildren(toast);
  fadeLater(toast);
}
