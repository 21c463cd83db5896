// Readies a control for the mouse or the keyboard, and says afterwards if it did not do as asked.

const PICKED = new Set(['date', 'time', 'datetime-local', 'month', 'week', 'range', 'color']);
const TOGGLES = 'input[type=checkbox], input[type=radio]:not(:checked), [aria-checked]:not([role*=radio][aria-checked=true])';
/** Where in a box to try, as shares of its width and height. */
const SPOTS = [0.5, 0.15, 0.85].flatMap((down) => [0.5, 0.25, 0.75, 0.05, 0.95].map((across) => [across, down]));
const MAX_HELD_CHARACTERS = 1000;

/** Gives what went otherwise than the last input meant, if anything did. */
let check = null;

addEventListener('dragend', ({ dataTransfer }) => {
  if (dataTransfer?.dropEffect === 'none') check = () => 'undropped';
}, true);

let downloadsAsked = 0;
globalThis.navigation?.addEventListener('navigate', (event) => (downloadsAsked += event.downloadRequest !== null));
const wantsDownload = () => [downloadsAsked > 0, (downloadsAsked = 0)][0];

function fileField(ref) {
  const element = find(ref);
  const field = element?.localName === 'label' ? element.control : element;
  return field?.matches('input[type=file]:enabled') ? field : null;
}

function find(ref) {
  const element = elements.get(ref)?.deref();
  return element?.isConnected ? element : null;
}

function changed(element) {
  for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true }));
  return 'done';
}

/** Where a ref is, in this frame's pixels, and the frame's size. `isClick` readies it for a plain click. */
function aim(ref, isClick) {
  const element = find(ref);
  if (!element) return 'absent';
  if (!isClick) return aimAt(element);
  if (isDisabled(element)) return 'disabled';
  const select = element.localName === 'option' && element.closest('select');
  if (select) {
    if (aimAt(select) === 'covered') return 'covered';
    // A drop-down's list is drawn outside the page, where no click reaches.
    const wanted = element.selected = !(select.multiple && element.selected);
    check = () => element.isConnected && element.selected !== wanted && 'unchanged';
    return changed(select);
  }
  const state = () => element.checked ?? element.ariaChecked;
  const [before, form] = [state(), element.type === 'submit' && !element.formNoValidate && element.form];
  const isHeldBack = () => form && !builtIn(form, 'noValidate') && builtIn(form, 'matches').call(form, ':invalid');
  if (element.matches(TOGGLES)) check = () => element.isConnected && state() === before && 'unchanged';
  else if (isHeldBack()) check = () => element.isConnected && isHeldBack() && 'unsent';
  return aimAt(element);
}

/** Whether a click on `hit` would work a control that lies within `target`, such as a row's Delete. */
function worksAnother(hit, target, element) {
  const isControl = (node) => roleOf(node) || node.hasAttribute('onclick') || hints.get(node)?.uses?.includes('clickable');
  for (let node = hit; node && node !== target && target.contains(node); node = node.parentElement) {
    if (node !== element && node.localName !== 'form' && isControl(node)) return true;
  }
  return false;
}

/** The box around a link of an image map. */
function areaBox(area, image) {
  const { left, top, width, height } = boxOf(image);
  const numbers = area.coords.split(/[\s,]+/).filter(Boolean).map(Number);
  if (numbers.length < 3) return new DOMRect(left, top, width, height);
  const [xs, ys] = [0, 1].map((axis) => (numbers.length === 3 ? [numbers[axis]] : numbers.filter((_, at) => at % 2 === axis)));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return new DOMRect(left + x, top + y, Math.max(...xs) - x, Math.max(...ys) - y);
}

function aimAt(element) {
  let [obstacle, shared] = ['hidden', null];
  const root = element.getRootNode();
  const image = element.localName === 'area' && [...root.querySelectorAll('img[usemap]')].find((it) => areasOf(it).includes(element));
  // A link around floats, or with `display: contents`, has no box but its children's.
  for (const target of [element, ...(element.labels ?? []), ...element.children]) {
    // Scrolling that is not needed would close a menu that the pointer holds open.
    for (const block of ['nearest', 'center']) {
      (image || target).scrollIntoView({ block, inline: block, behavior: 'instant' });
      const boxes = image ? [areaBox(element, image)] : [...target.getClientRects()].filter((box) => box.width && box.height);
      for (const box of boxes.slice(0, 3)) {
        const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
        for (const [across, down] of SPOTS) {
          const x = left + across * (Math.min(box.right, innerWidth) - left);
          const y = top + down * (Math.min(box.bottom, innerHeight) - top);
          const hit = root.elementFromPoint(x, y);
          obstacle = 'covered';
          // Slotted text counts as its host's.
          if (!hit || !(target.contains(hit) || hit === root.host)) continue;
          if (!worksAnother(hit, target, element)) return { at: [{ x, y }, innerWidth, innerHeight] };
          shared ??= { at: [{ x, y }, innerWidth, innerHeight] };
        }
      }
      // It consists of nothing else, as a link around a button does.
      if (shared) return shared;
    }
  }
  return obstacle;
}

/** Readies the field with this ref, or else the focused one, to receive text. */
function focus(ref, text) {
  let element = ref === null ? document.hasFocus() && document.activeElement : find(ref);
  while (ref === null && element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  if (!element || element.matches('iframe, frame')) return 'absent';
  if (element.localName === 'input' && PICKED.has(element.type) && !element.disabled && !element.readOnly) {
    // These take keys by the locale's layout, so the value is set as the form would send it.
    const before = element.value;
    element.value = text;
    const isTaken = () => element.value.toLowerCase() === text.toLowerCase();
    if (!isTaken()) return (element.value = before), 'misformatted';
    check = () => !isTaken() && { holds: element.value };
    return changed(element);
  }
  if (!takesText(element)) return 'no_field';
  const textIn = (field) => (field.isContentEditable ? squeeze(field.innerText) : field.value);
  const typed = element.isContentEditable ? squeeze(text) : text.replace(/\r\n?/g, '\n');
  // Typing at the cursor changes the text, unless it replaces its like.
  const untouched = typed && String(getSelection()) !== typed ? textIn(element) : null;
  check = () => {
    const field = element.isConnected || !takesText(document.activeElement ?? element) ? element : document.activeElement;
    const held = textIn(field ?? element);
    if (ref === null ? held.includes(typed) && held !== untouched : held === typed) return null;
    if (!field?.isConnected) return 'replaced';
    return isSecret(element) ? 'other_secret' : { holds: cut(held, MAX_HELD_CHARACTERS) };
  };
  if (ref === null) return 'ready';
  element.focus();
  if (element.getRootNode().activeElement !== element) return 'hidden';
  if (element.select) element.select();
  else element.ownerDocument.getSelection().selectAllChildren(element);
  return 'ready';
}

function outcome() {
  const found = check?.();
  check = null;
  return found || 'absent';
}

/** Resolves once the page has reacted to an input and drawn the result. */
const drawn = () => new Promise((done) => {
  // A tab that is not being drawn has no animation frames.
  scheduler.postTask(() => {}, { delay: 200 }).then(done);
  requestAnimationFrame(() => requestAnimationFrame(done));
}).then(() => true);

const status = () => performance.getEntriesByType('navigation')[0]?.responseStatus || null;
