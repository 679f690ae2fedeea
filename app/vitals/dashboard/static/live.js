// Keeps an open page current. Everything else works without script.
const EVERY_MS = 3000;
const PARTS = ["nav", "main"];
const served = Object.fromEntries(PARTS.map((id) => [id, document.getElementById(id).innerHTML]));

// A list that moved just as it was clicked could approve the wrong call.
const SETTLE_MS = 700;
let swappedAt = 0;
document.addEventListener("submit", (event) => {
  if (Date.now() - swappedAt < SETTLE_MS && event.target.closest("[data-deliberate]")) event.preventDefault();
});

function isInUse(part) {
  const edited = [...part.querySelectorAll("input, textarea, option")].some(
    (field) =>
      field.checked !== field.defaultChecked ||
      field.selected !== field.defaultSelected && field.index > 0 ||
      (field.defaultValue !== undefined && field.type !== "checkbox" && field.value !== field.defaultValue),
  );
  const selection = getSelection();
  const typing = part.contains(document.activeElement) && document.activeElement.matches("input, textarea, select");
  return edited || typing || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function swap(part, fresh) {
  const opened = [...part.querySelectorAll("details[id][open]")].map((details) => details.id);
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  served[part.id] = fresh.innerHTML;
  part.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused && focused !== part) {
    const isSame = (other) => other.outerHTML === focused.outerHTML && other.form?.action === focused.form?.action;
    ([...part.querySelectorAll(focused.tagName)].find(isSame) ?? part).focus({ preventScroll: true });
  }
  swappedAt = Date.now();
}

async function update() {
  try {
    const response = await fetch(location.href, { headers: { "x-vitals-refresh": "1" } });
    document.getElementById("offline").hidden = response.status !== 403;
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.title = page.title;
    for (const id of PARTS) {
      const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
      if (fresh.innerHTML !== served[id] && !isInUse(part)) swap(part, fresh);
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
}

async function keepUpdating() {
  await update();
  // A hidden tab still shows the count in its title.
  setTimeout(keepUpdating, document.hidden ? EVERY_MS * 10 : EVERY_MS);
}

if (document.body.dataset.live === "yes") {
  setTimeout(keepUpdating, EVERY_MS);
  document.addEventListener("visibilitychange", () => document.hidden || update());
}
