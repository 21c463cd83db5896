// Runs in an isolated world of one frame: it sees the document, but the page's scripts can neither see
// nor alter it. Controls are remembered by ref until the document is replaced. The file is one expression,
// kept under a symbol because any name could be taken by an element's id.
globalThis[Symbol.for('cedarchest')] ??= (() => {
  const elements = new Map();
  const refs = new WeakMap();
  const ROLES = new Set(('button checkbox combobox link menuitem menuitemcheckbox menuitemradio option radio ' +
    'searchbox slider spinbutton switch tab textbox treeitem').split(' '));
  const BUTTONS = new Set(['button', 'submit', 'reset', 'image']);
  const UNTYPED = new Set([...BUTTONS, 'checkbox', 'radio', 'file', 'range', 'color']);
  const PICKED = new Set(['date', 'time', 'datetime-local', 'month', 'week', 'range', 'color']);
  const SKIPPED = new Set(['script', 'style', 'noscript', 'template', 'head', 'iframe', 'audio', 'video']);

  const squeeze = (text) => (text ?? '').replace(/\s+/g, ' ').trim();
  const cut = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);
  const quote = (text, most = 200) => JSON.stringify(cut(text, most));
  // A form's fields hide those of its properties that they are named after.
  const builtIn = (node, name) => node && Reflect.get(Object.getPrototypeOf(node), name, node);
  // Remembered, since a "show" button turns a password field into a plain one.
  const secrets = new WeakSet();
  const isSecret = (element) => secrets.has(element) || ((element.type === 'password' ||
    /-password/.test(element.autocomplete) || getComputedStyle(element).webkitTextSecurity !== 'none') &&
    !!secrets.add(element));
  const isEditor = (element) => element.isContentEditable && !element.parentElement?.isContentEditable;
  const takesText = (element) => !element.disabled && !element.readOnly && (element.isContentEditable ||
    element.localName === 'textarea' || (element.localName === 'input' && !UNTYPED.has(element.type)));

  function roleOf(element) {
    const tag = element.localName;
    const declared = element.getAttribute('role');
    if (tag === 'input') return BUTTONS.has(element.type) ? 'button' : element.type.replace(/^text$/, 'textbox');
    if (tag === 'textarea' || isEditor(element)) return 'textbox';
    if (tag === 'select' || tag === 'option' || tag === 'button') return tag;
    if (ROLES.has(declared)) return declared;
    if (tag === 'a' && element.hasAttribute('href')) return 'link';
    return tag === 'summary' ? 'button' : null;
  }

  function nameOf(element) {
    const field = element.matches('input, textarea, select') || isEditor(element);
    const labelled = element.getAttribute('aria-labelledby')?.split(/\s+/)
      .map((id) => element.getRootNode().getElementById(id)?.textContent).join(' ');
    const label = [...(element.labels ?? [])].map((label) => label.contains(element)
      ? [...label.childNodes].filter((node) => !node.contains(element)).map((node) => node.textContent).join('')
      : label.textContent).join(' ');
    return [
      labelled, element.getAttribute('aria-label'), label,
      field ? BUTTONS.has(element.type) && (element.value || element.alt || element.type) : element.innerText,
      element.localName === 'option' && element.label, element.getAttribute('placeholder'),
      element.getAttribute('title'), element.querySelector('img[alt]')?.alt, element.getAttribute('name'),
    ].map((text) => squeeze(text || '')).find(Boolean) ?? '';
  }

  function stateOf(element, role) {
    const states = [];
    if (element.localName === 'textarea' || (element.localName === 'input' && !BUTTONS.has(element.type) &&
        role !== 'checkbox' && role !== 'radio')) {
      // A fixed mask, so that not even the length of a password shows.
      const shown = isSecret(element) ? '********' : element.value;
      if (element.value) states.push(`value=${quote(shown, Infinity)}`);
    }
    if (element.matches(':user-invalid')) {
      // Why a form was not sent. The message may count a password's characters.
      states.push(isSecret(element) ? 'invalid' : `invalid=${quote(element.validationMessage)}`);
    }
    if (role === 'link' && typeof element.href === 'string') {
      // Within the page the fragment says it all, and a table of contents would repeat the URL on every line.
      states.push(`href=${quote(element.href.replace(`${location.href.split('#')[0]}#`, '#'))}`);
    }
    for (const state of ['checked', 'selected', 'expanded', 'disabled']) {
      if (element[state] === true || element.getAttribute(`aria-${state}`) === 'true') states.push(state);
    }
    return states;
  }

  /** At least `most` characters of the page as text, if it has them, and the first ref number that it left unused. */
  function read(next, most) {
    const parts = [];
    let length = 0;
    const emit = (text) => { parts.push(text.slice(0, most + 1)); length += text.length; };
    const newline = () => { if (parts.length && !parts.at(-1).endsWith('\n') && !/^#+ $/.test(parts.at(-1))) emit('\n'); };
    const space = () => { if (parts.length && parts.at(-1).at(-1)?.trim()) emit(' '); };
    const refOf = (element) => {
      if (!refs.has(element)) elements.set(next, new WeakRef(element)), refs.set(element, next++);
      return `[ref=e${refs.get(element)}]`;
    };

    const control = (element, role) => {
      const name = nameOf(element);
      space(), emit(`${[role, quote(name), ...stateOf(element, role), refOf(element)].join(' ')} `);
      return name;
    };

    // A stack rather than recursion: a page chooses its own depth.
    const work = innerWidth && innerHeight ? [[document.documentElement, null]] : [];
    while (work.length && length <= 2 * most) {
      const job = work.pop();
      if (typeof job === 'function') { job(); continue; }
      const [node, outer] = job;
      const [type, tag] = [builtIn(node, 'nodeType'), builtIn(node, 'localName')];
      if (type === Node.TEXT_NODE) {
        if (outer.visibility !== 'visible' || outer.webkitTextSecurity !== 'none') continue;
        if (outer.whiteSpaceCollapse !== 'collapse') { emit(node.data); continue; }
        const text = node.data.replace(/[ \t\r\n]+/g, ' ');
        if (text.startsWith(' ')) space();
        if (text !== ' ') emit(text.replace(/^ /, ''));
        continue;
      }
      if (type !== Node.ELEMENT_NODE || SKIPPED.has(tag)) continue;
      const style = getComputedStyle(node);
      if (style.display === 'none' || style.contentVisibility === 'hidden') continue;
      const fillsCell = outer?.display === 'table-cell' && builtIn(node, 'parentElement')?.childElementCount === 1;
      if (style.display === 'table-cell') { if (node.previousElementSibling) space(), emit('| '); }
      else if (fillsCell && tag !== 'br') space();
      else if (tag === 'br' || !/^(inline|contents|ruby)/.test(style.display)) newline(), work.push(newline);
      if (tag === 'label') space();
      if (/^h[1-6]$/.test(tag)) emit(`${'#'.repeat(tag[1])} `), work.push(() => /^#+ $/.test(parts.at(-1)) && parts.pop());

      const described = style.visibility === 'visible' && tag !== 'form';
      const role = described && roleOf(node);
      let children = builtIn(builtIn(node, 'shadowRoot') ?? node, 'childNodes');
      if (role) {
        const name = control(node, role);
        const saysMore = name.length > 200 || (tag !== 'option' && name !== squeeze(node.innerText ?? node.textContent));
        if (tag === 'textarea' || !(saysMore || tag === 'select' || node.querySelector('a, button, input, select'))) continue;
      } else if (described && tag === 'label' && node.control?.checkVisibility({ visibilityProperty: true }) === false) {
        // A styled checkbox: only its label shows.
        control(node.control, roleOf(node.control) ?? 'control');
      } else if (described && (node.hasAttribute('onclick') || (style.cursor === 'pointer' && outer?.cursor !== 'pointer'))) {
        space(), emit(`clickable ${refOf(node)} `);
      } else if (described && tag === 'img' && node.alt) {
        space(), emit(`image ${quote(squeeze(node.alt))} `);
      }
      if (tag === 'slot' && node.assignedNodes().length) children = node.assignedNodes();
      if (tag === 'details' && !node.open) children = node.querySelectorAll(':scope > summary');
      for (let index = children.length; index--;) work.push([children[index], style]);
    }
    const text = parts.join('').split('\n').map((line) => line.trimEnd()).join('\n').trim();
    return { text: text.toWellFormed(), next };
  }

  function find(ref) {
    const element = elements.get(ref)?.deref();
    return element?.isConnected ? element : null;
  }

  function changed(element) {
    for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true }));
    return 'done';
  }

  /** Where to click for a ref, in this frame's pixels, and the frame's size. */
  function aim(ref) {
    const element = find(ref);
    if (!element) return 'absent';
    if (element.matches(':disabled')) return 'disabled';
    const select = element.localName === 'option' && element.closest('select');
    if (select) {
      if (aimAt(select) === 'covered') return 'covered';
      // A drop-down's list is drawn outside the page, where no click reaches.
      element.selected = !(select.multiple && element.selected);
      return changed(select);
    }
    return aimAt(element);
  }

  function aimAt(element) {
    let obstacle = 'hidden';
    // A link around floats, or with `display: contents`, has no box but its children's.
    for (const target of [element, ...(element.labels ?? []), ...element.children]) {
      target.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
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
    return obstacle;
  }

  /** Readies the field with this ref, or else the focused one, to receive text. */
  function focus(ref, text) {
    let element = ref === null ? document.hasFocus() && document.activeElement : find(ref);
    while (ref === null && element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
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
    if (ref === null) return 'ready';
    element.focus();
    if (element.getRootNode().activeElement !== element) return 'hidden';
    if (element.select) element.select();
    else element.ownerDocument.getSelection().selectAllChildren(element);
    return 'ready';
  }

  /** Resolves once the page has reacted to an input and drawn the result. */
  const drawn = () => new Promise((done) => {
    // A tab that is not being drawn has no animation frames.
    scheduler.postTask(() => {}, { delay: 200 }).then(done);
    requestAnimationFrame(() => requestAnimationFrame(done));
  }).then(() => true);

  const status = () => performance.getEntriesByType('navigation')[0]?.responseStatus || null;

  return { read, aim, focus, drawn, status };
})()
