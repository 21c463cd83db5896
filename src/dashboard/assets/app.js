// What the server-rendered pages cannot do alone: dialogs, local times, shortcuts and live updates.
// No markup is built here. Whatever enters the page was rendered, and escaped, by the server.

const POLL_MS = 2000;
const language = document.documentElement.lang;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const here = () => location.pathname + location.search;
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const signed = () => ({ Authorization: `Bearer ${localStorage.getItem("token")}` });

// Times

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const FORMATS = {
  clock: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  day: { month: "short", day: "numeric" },
  minute: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  exact: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
};
const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });

function showTimes() {
  for (const time of all("time")) {
    const date = new Date(time.dateTime);
    const seconds = (date - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? UNITS.at(-1);
    const format = FORMATS[time.dataset.format];
    const text = format ? date.toLocaleString(language, format) : relative.format(Math.round(seconds / size), unit);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= date.toLocaleString(language);
  }
}

// A field of a time range holds the reader's local time, and the server takes one with its offset.
for (const field of all("[data-at]").filter((field) => field.dataset.at)) {
  const date = new Date(field.dataset.at);
  field.value = new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}
document.addEventListener("formdata", ({ target, formData }) => {
  for (const { name, value } of all("[data-at]", target)) formData.set(name, value && new Date(value).toISOString());
});

// Screenshots. An image's own request would carry no token.

async function showPicture(link) {
  const response = await fetch(link.dataset.picture, { headers: signed() });
  if (response.ok) link.href = link.firstElementChild.src = URL.createObjectURL(await response.blob());
}
const showPictures = (root) => all("[data-picture]", root).forEach((link) => showPicture(link).catch(() => {}));
const dropPictures = (root) => all("[data-picture]", root).forEach((link) => URL.revokeObjectURL(link.href));

// Live updates

// Elements change in the browser (times, typing), so each is compared with what the server last sent.
const sent = new WeakMap();
const remember = (element) => sent.set(element, element.outerHTML);
let pointedAt = 0;
document.addEventListener("pointermove", () => (pointedAt = Date.now()));
// Rows must not move under a pointer that is on its way to one of them.
const isAimedAt = (element) => element.matches(":has(tbody:hover)") && Date.now() - pointedAt < POLL_MS;
const inUse = (element) =>
  element.matches(":has(dialog[open], [aria-busy], [form=many]:checked)") ||
  isAimedAt(element) ||
  (!getSelection().isCollapsed && getSelection().containsNode(element, true));

function update(element, fresh) {
  if (sent.get(element) === fresh.outerHTML || inUse(element)) return;
  const controls = "a, button, summary";
  const focus = all(controls, element).find((control) => control === document.activeElement)?.outerHTML;
  remember(fresh);
  dropPictures(element);
  element.replaceWith(fresh);
  showPictures(fresh);
  all(controls, fresh).find((control) => control.outerHTML === focus)?.focus({ preventScroll: true });
}

// New cards go last, and one that is gone only fades while the pointer is near. A click aimed at one
// card therefore never lands on another.
function updateCards(list, fresh) {
  const cards = new Map([...fresh.children].map((card) => [card.id, card]));
  for (const card of [...list.children]) {
    if (cards.has(card.id)) update(card, cards.get(card.id));
    else if (list.matches(":hover") && card.querySelector("button")) {
      card.classList.add("stale");
      card.inert = true;
      all("[form=many]", card).forEach((box) => box.remove());
    } else {
      dropPictures(card);
      card.remove();
    }
    cards.delete(card.id);
  }
  for (const card of cards.values()) {
    remember(card);
    list.append(card);
    showPictures(card);
  }
}

async function load(url) {
  const response = await fetch(url, { headers: { "X-Refresh": "1", ...signed() } });
  if (response.redirected) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  return { headers: response.headers, page: parse(await response.text()) };
}

function updateAll(selector, page) {
  for (const element of all(selector)) {
    const fresh = page.getElementById(element.id);
    if (fresh) ("cards" in element.dataset ? updateCards : update)(element, fresh);
  }
}

// Reading a page is a logged decision and the pulse is not, so the page is read again only when the pulse
// has moved. That is done a few times over, because a decision is logged before its effect shows.
let lastPulse;
let readsDue = 0;
async function poll() {
  const follows = document.querySelector("main").dataset.follows;
  const { headers, page } = await load(`/pulse?${new URLSearchParams({ follows, back: here() })}`);
  updateAll("#top, #waiting", page);
  const waiting = document.getElementById("waiting").textContent;
  document.title = document.title.replace(/^(\(\d+\) )?/, waiting ? `(${waiting}) ` : "");

  const pulse = headers.get("X-Pulse");
  if (pulse !== lastPulse) readsDue = lastPulse ? 3 : 1;
  lastPulse = pulse;
  if (follows && readsDue > 0) {
    updateAll("main :is([data-live], [data-cards])", (await load(location.href)).page);
    if (!document.querySelector("dialog[open]") && !isAimedAt(document.body)) readsDue -= 1;
  }
  all("[data-cards]:not(:hover) > .stale").forEach((card) => card.remove());
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await poll().then(() => true, () => false);
    showTimes();
  }
  setTimeout(keepFresh, POLL_MS);
}

// The sign-in's token. Storage belongs to this origin alone, whereas a cookie also goes to other ports.

const entered = document.getElementById("entered")?.dataset;
if (entered) {
  localStorage.setItem("token", entered.token);
  localStorage.setItem("device", entered.device);
  location.replace(entered.back);
}
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.matches("[action='/login']")) formData.set("device", localStorage.getItem("device"));
  else if (target.method === "post") formData.set("sign_in", localStorage.getItem("token"));
});

// Actions. They are sent from here so that a refusal leaves the page, and what was typed, in place.

function complain(form, notice) {
  all(".toast, .complaint").forEach((old) => old.remove());
  const dialog = form.closest("dialog");
  notice.classList.add(dialog ? "complaint" : "toast");
  (dialog ? form : document.body).append(notice);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const action = form.getAttribute("action");
  if (!action?.startsWith("/do/")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  form.ariaBusy = "true";
  try {
    const response = await fetch(action, { method: "POST", body, redirect: "manual" });
    if (response.type === "opaqueredirect") {
      const back = body.get("back");
      return back === here() ? location.reload() : location.assign(back);
    }
    complain(form, parse(await response.text()).querySelector("[role=alert]"));
  } catch {
    document.getElementById("offline").hidden = false;
  }
  form.ariaBusy = null;
});

// A file goes as the whole body, which the gateway can stream.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.upload) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const { file, folder, replace } = form.elements;
  const query = new URLSearchParams({ name: file.files[0].name, folder: folder.value, replace: replace.checked });
  form.ariaBusy = "true";
  try {
    const response = await fetch(`${form.dataset.upload}?${query}`, { method: "PUT", headers: signed(), body: file.files[0] });
    const { path, message } = await response.json();
    if (response.ok) return location.assign(`${form.dataset.shows}?${new URLSearchParams({ path })}`);
    complain(form, Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: message }));
  } catch {
    document.getElementById("offline").hidden = false;
  }
  form.ariaBusy = null;
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]") && target.form?.matches(".filters")) target.form.requestSubmit();
  // Only the cards that are there now: one that arrives later has not been read.
  if (target.matches("[data-choose-all]")) all("[form=many]").forEach((box) => (box.checked = target.checked));
  if (target.dataset.insteadOf) target.form.elements[target.dataset.insteadOf].value = "";
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  if (target.closest("[data-close]")) target.closest("dialog").close();
  target.closest(".toast")?.remove();
});

// Shortcuts only move about; none of them changes anything.

let afterG = false;
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".toast").forEach((toast) => toast.remove());
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea, dialog")) return;
  if (afterG) all("[data-key]").find((link) => link.dataset.key === event.key)?.click();
  else if (event.key === "?") document.getElementById("keys")?.showModal();
  else if (event.key === "/") {
    event.preventDefault();
    document.querySelector("[type=search]")?.focus();
  }
  afterG = !afterG && event.key === "g";
});

// A page that answered a form becomes an ordinary one. Reloading it would otherwise send the form again, and
// so replace the scrape token that was just copied.
history.replaceState(null, "");

all("[data-live], [data-cards] > *").forEach(remember);
showPictures();
showTimes();
for (const chosen of all(".timeline [aria-current]")) {
  const timeline = chosen.closest(".timeline");
  timeline.scrollTop = chosen.offsetTop - (timeline.clientHeight - chosen.offsetHeight) / 2;
}
setTimeout(() => document.querySelector(".toast.good")?.remove(), 5000);
if (document.getElementById("offline")) setTimeout(keepFresh, POLL_MS);
