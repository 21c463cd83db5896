// Readies a control for the mouse or the keyboard, and says afterwards if it did not do as asked.

const PICKED = new Set(['date', 'time', 'datetime-local', 'month', 'week', 'range', 'color']);
const MAX_HELD_CHARACTERS = 1000;

/** Gives what went otherwise than the last input meant, if anything did. */
let check = null;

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
  if (element.matches(':disabled')) return 'disabled';
  const select = element.localName === 'option' && element.closest('select');
  if (select) {
    if (aimAt(select) === 'covered') return 'covered';
    // A drop-down's list is drawn outside the page, where no click reaches.
    const wanted = element.selected = !(select.multiple && element.selected);
    check = () => element.isConnected && element.selected !== wanted && 'unchanged';
    return changed(select);
  }
  if (element.matches('input[type=checkbox], input[type=radio]:not(:checked)')) {
    const before = element.checked;
    check = () => element.isConnected && element.checked === before && 'unchanged';
  }
  return aimAt(element);
}

function aimAt(element) {
  let obstacle = 'hidden';
  // A link around floats, or with `display: contents`, has no box but its children's.
  for (const target of [element, ...(element.labels ?? []), ...element.children]) {
    // Scrolling that is not needed would close a menu that the pointer holds open.
    for (const block of ['nearest', 'center']) {
      target.scrollIntoView({ block, inline: block, behavior: 'instant' });
      const box = [...target.getClientRects()].find((box) => box.width && box.height);
      if (!box) continue;
      const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
      const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
      const root = target.getRootNode();
      const hit = root.elementFromPoint(x, y);
      // Slotted text counts as its host's.
      if (hit && (target.contains(hit) || hit === root.host)) return { at: [{ x, y }, innerWidth, innerHeight] };
      obstacle = 'covered';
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
    if (element.value.toLowerCase() === text.toLowerCase()) return changed(element);
    element.value = before;
    return 'misformatted';
  }
  if (!takesText(element)) return 'no_field';
  check = () => {
    const [held, typed] = element.isContentEditable ? [squeeze(element.innerText), squeeze(text)]
      : [element.value, text.replace(/\r\n?/g, '\n')];
    if (!element.isConnected || (ref === null ? held.includes(typed) : held === typed)) return null;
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
