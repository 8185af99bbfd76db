// Follows the event feed, and has htmx reload the `#live` region when something in it may have
// changed. The cursor survives a lost connection, so the server replays what was missed.

const TICK_MILLISECONDS = 1000;
// A timer that is this late means that the machine slept, and its socket may be dead.
const SLEPT_MILLISECONDS = 90_000;
const LONGEST_WAIT_MILLISECONDS = 15_000;
const SIGNED_OUT = 4401;
const IN_USE = "[data-busy], :checked, form.htmx-request";
// An entry that was just archived stays while it has the focus, since it offers to restore it.
const JUST_ENDED = "[data-said]:is(.archived, .resolved):focus-within";

const region = () => document.getElementById("live");
const signal = document.getElementById("connection");
let cursor = region()?.dataset.cursor;
let socket;
let retry;
let failures = 0;
let isStale = false;
let lastTick = Date.now();
let known = new Set();
let focused;
let held;

function show(state, words) {
  signal.dataset.state = state;
  signal.textContent = words;
}

function drop() {
  clearTimeout(retry);
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
}

function connect() {
  drop();
  const address = new URL(`/api/v1/events?after=${cursor}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  socket.onopen = () => {
    failures = 0;
    show("live", "Live");
  };
  socket.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    const { scope } = region().dataset;
    cursor = event.cursor;
    isStale ||= !scope || event.type === "resync" || event.scope === scope;
  };
  socket.onclose = ({ code }) => (code === SIGNED_OUT ? signedOut() : lost());
}

function lost() {
  drop();
  show("lost", "Disconnected. Trying again…");
  retry = setTimeout(connect, Math.min(500 * 2 ** failures++, LONGEST_WAIT_MILLISECONDS));
}

function signedOut() {
  drop();
  show("lost", "Signed out. Reload to sign in.");
}

// Do not reload the region while the person is editing, ticking or selecting in it.
function isInUse() {
  const selection = getSelection();
  const isSelecting = !selection.isCollapsed && region().contains(selection.anchorNode);
  return isSelecting || region().querySelector(IN_USE);
}

function tick() {
  if (Date.now() - lastTick > SLEPT_MILLISECONDS) connect();
  lastTick = Date.now();
  const words = isStale && isInUse() ? "Updates wait until you finish" : "Live";
  if (signal.dataset.state === "live" && signal.textContent !== words) show("live", words);
  if (!isStale || document.hidden || isInUse() || region().matches(".htmx-request")) return;
  isStale = false;
  htmx.trigger(region(), "changed");
}

function hold() {
  const entry = region().querySelector(JUST_ENDED);
  return entry && { entry, next: entry.nextElementSibling?.id, section: entry.closest("section") };
}

function putBack({ entry, next, section }) {
  if (document.getElementById(entry.id)) return;
  const list = document.getElementById(section.id)?.querySelector("ul");
  if (list) {
    list.insertBefore(entry, [...list.children].find((item) => item.id === next) ?? null);
  } else {
    section.querySelector("ul").replaceChildren(entry);
    section.querySelector(".count").textContent = "0";
    region().firstElementChild.prepend(section);
  }
  htmx.process(entry);
}

function follow() {
  document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    if (target.id !== "live") return;
    const { status, responseURL } = detail.xhr;
    const hasMoved = new URL(responseURL).pathname !== location.pathname;
    // Access has ended, so what is on the screen should go too.
    if (hasMoved || [401, 403, 404].includes(status)) location.reload();
    if (hasMoved || status >= 400 || isInUse()) {
      detail.shouldSwap = false;
      isStale = true;
    }
    known = new Set([...region().querySelectorAll("li[id]")].map((item) => item.id));
    held = hold();
    focused = document.activeElement.closest("#live [data-item]")?.id;
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    if (target.id !== "live") return;
    for (const item of target.querySelectorAll("li[id]")) {
      if (!known.has(item.id)) item.classList.add("arrived");
    }
    if (held) putBack(held);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  });
  document.addEventListener("htmx:sendError", ({ target }) => (isStale ||= target.id === "live"));
  addEventListener("offline", lost);
  addEventListener("online", connect);
  setInterval(tick, TICK_MILLISECONDS);
  connect();
}

if (cursor) follow();
