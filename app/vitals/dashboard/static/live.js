// Keeps an open page current. Everything else works without script.
const EVERY_MS = 3000;
const PARTS = ["nav", "main"];
const served = Object.fromEntries(PARTS.map((id) => [id, document.getElementById(id).cloneNode(true)]));

const all = (part, selector) => [...part.querySelectorAll(selector)];

// Forms that look alike, such as two approvals, differ in their hidden fields.
function formKey(form) {
  if (!form) return null;
  const hidden = [...form.querySelectorAll("input[type=hidden]")].map((field) => [field.name, field.value]);
  return form.getAttribute("id") ?? [form.getAttribute("action"), hidden];
}

// What a control is for, so that it is known again in a fresh copy of the page.
function keyOf(control) {
  const owner = control.matches("summary") ? control.parentElement.id : formKey(control.form);
  const names = ["id", "name", "href", "formaction", ...(control.matches("button, [type=checkbox], [type=radio]") ? ["value"] : [])];
  return JSON.stringify([control.tagName, owner, names.map((name) => control.getAttribute(name))]);
}

function twinOf(control, part) {
  const key = keyOf(control);
  return all(part, control.tagName).find((other) => keyOf(other) === key);
}

// A list that moved just as it was clicked could approve the wrong call.
const SETTLE_MS = 700;
let movedAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (performance.now() - movedAt < SETTLE_MS && event.target.closest("[data-deliberate]")) event.preventDefault();
});

function deliberatePlaces(part) {
  const buttons = all(part, "[data-deliberate] button");
  return JSON.stringify(buttons.map((button) => [keyOf(button), button.getBoundingClientRect()]));
}

const isTickable = (field) => field.matches("[type=checkbox], [type=radio]");

function isEdited(field) {
  if (isTickable(field)) return field.checked !== field.defaultChecked;
  if (!field.matches("select")) return field.value !== field.defaultValue;
  return field.selectedIndex > -1 && field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
}

const edits = (part) => all(part, "input, textarea, select").filter(isEdited);

function canCarry(field, fresh) {
  const twin = twinOf(field, fresh);
  return twin && (!twin.matches("select") || [...twin.options].some((option) => option.value === field.value));
}

// A caret, an input method, an open menu, a press and a selection would not outlive a swap.
function isInUse(part, fresh) {
  const [active, selection] = [document.activeElement, getSelection()];
  const typing = document.hasFocus() && part.contains(active) && active.matches("input, textarea, select") && !isTickable(active);
  const selecting = !selection.isCollapsed && part.contains(selection.anchorNode);
  return typing || selecting || part.matches(":active") || !edits(part).every((field) => canCarry(field, fresh));
}

const openIds = (part) => new Set(all(part, "details[id][open]").map((details) => details.id));

function scrolls(part) {
  const scrolled = all(part, "*").filter((element) => element.scrollLeft || element.scrollTop);
  return scrolled.map((element) => {
    const selector = element.localName + [...element.classList].map((name) => `.${CSS.escape(name)}`).join("");
    return [selector, all(part, selector).indexOf(element), element.scrollLeft, element.scrollTop];
  });
}

function swap(part, fresh) {
  const [open, openAsServed] = [openIds(part), openIds(served[part.id])];
  const [edited, scrolled, places] = [edits(part), scrolls(part), deliberatePlaces(part)];
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const focusNext = focused && (twinOf(focused, fresh) ?? part);
  const twins = edited.map((field) => twinOf(field, fresh));
  served[part.id] = fresh.cloneNode(true);
  part.replaceChildren(...fresh.childNodes);
  edited.forEach((field, index) => {
    const property = isTickable(field) ? "checked" : "value";
    twins[index][property] = field[property];
  });
  for (const details of all(part, "details[id]")) {
    if (open.has(details.id) !== openAsServed.has(details.id)) details.open = open.has(details.id);
  }
  for (const [selector, index, left, top] of scrolled) all(part, selector)[index]?.scrollTo(left, top);
  focusNext?.focus({ preventScroll: true });
  if (deliberatePlaces(part) !== places) movedAt = performance.now();
}

let newestAsked = 0;

async function update() {
  const asked = ++newestAsked;
  try {
    const response = await fetch(location.href, { headers: { "x-vitals-refresh": "1" } });
    const text = await response.text();
    if (asked !== newestAsked) return;
    document.getElementById("offline").hidden = response.status !== 403 && response.status < 500;
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(text, "text/html");
    document.title = page.title;
    for (const id of PARTS) {
      const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
      if (!fresh.isEqualNode(served[id]) && !isInUse(part, fresh)) swap(part, fresh);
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
