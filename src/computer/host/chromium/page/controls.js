// What a person can operate, and what it is called.
//
// The files of this folder are the body of one function. It runs in an isolated world of one frame: it sees the
// document, but the page's scripts can neither see nor alter it.

const ROLES = new Set(('button checkbox combobox link menuitem menuitemcheckbox menuitemradio option radio ' +
  'searchbox slider spinbutton switch tab textbox treeitem').split(' '));
const BUTTONS = new Set(['button', 'submit', 'reset', 'image']);
const UNTYPED = new Set([...BUTTONS, 'checkbox', 'radio', 'file', 'range', 'color']);
const REVEALING = ['display', 'visibility', 'opacity', 'max-height', 'left', 'top', 'content'];
const MAX_SELECTOR_CHARACTERS = 4000;

// Controls are remembered by ref until the document is replaced.
const elements = new Map();
const refs = new WeakMap();
// What only DevTools can see: closed shadow roots, listeners, and the text that CSS draws.
const closedRoots = new WeakMap();
let hints = new WeakMap();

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
const isDisabled = (element) => element.matches(':disabled, [aria-disabled=true], [inert], [inert] *');
const isEditor = (element) => element.isContentEditable && !element.parentElement?.isContentEditable;
const takesText = (element) => !element.disabled && !element.readOnly && (element.isContentEditable ||
  element.localName === 'textarea' || (element.localName === 'input' && !UNTYPED.has(element.type)));

const shadowOf = (element) => builtIn(element, 'shadowRoot') ?? closedRoots.get(element);

function learn(found, ...nodes) {
  hints = new WeakMap();
  nodes.forEach((node, index) => {
    const root = found[index].closed && builtIn(node, 'getRootNode').call(node);
    if (root?.host) closedRoots.set(root.host, root);
    hints.set(node, found[index]);
  });
}

function roleOf(element) {
  const tag = element.localName;
  const declared = element.getAttribute('role');
  if (tag === 'input') return BUTTONS.has(element.type) ? 'button' : element.type.replace(/^text$/, 'textbox');
  if (tag === 'textarea' || isEditor(element)) return 'textbox';
  if (tag === 'select' || tag === 'option') return tag;
  if (ROLES.has(declared)) return declared;
  if (tag === 'a' && element.hasAttribute('href')) return 'link';
  return tag === 'button' || tag === 'summary' ? 'button' : null;
}

/** The links of an image map. */
const areasOf = (image) => [...image.getRootNode().querySelectorAll(`map[name="${CSS.escape(image.useMap.slice(1))}"] area[href]`)];

/** The elements of a document or a shadow root over which the pointer makes a style sheet show something else. */
function hoverTriggers(root) {
  const found = new Set();
  const lists = [...root.styleSheets, ...root.adoptedStyleSheets].map((sheet) => [sheet, null]);
  while (lists.length) {
    const [list, outer] = lists.pop();
    let rules = [];
    // Another origin's sheet cannot be read.
    try { rules = list.cssRules ?? []; } catch { continue; }
    for (const rule of rules) {
      const whole = cut(rule.selectorText?.replaceAll('&', () => outer ?? '') ?? outer ?? '', MAX_SELECTOR_CHARACTERS);
      if (rule.cssRules?.length || rule.styleSheet) lists.push([rule.styleSheet ?? rule, whole]);
      const reveals = whole.includes(':hover') && REVEALING.some((name) => rule.style?.getPropertyValue(name));
      for (const selector of reveals ? whole.split(',') : []) {
        const [, trigger] = selector.match(/:is\((.+?):hover[\s~]/) ?? selector.match(/^(.+?):hover[\s>+~:]./) ?? [];
        // A selector that the comma cut in half does not parse.
        try { if (trigger) root.querySelectorAll(trigger).forEach((element) => found.add(element)); } catch {}
      }
    }
  }
  return found;
}

/** `triggers` keeps those of each root. A list's item with a hidden list of links is a menu, whatever sheet opens it. */
function opensOnHover(element, triggers) {
  const root = element.getRootNode();
  if (!triggers.has(root)) triggers.set(root, hoverTriggers(root));
  const menu = element.localName === 'li' && element.querySelector(':scope > ul:has(a[href])');
  return triggers.get(root).has(element) || (menu && !menu.checkVisibility({ visibilityProperty: true }));
}

/** What can be done with an element that has no role; `outer` is its parent's style. */
function usesOf(element, style, outer, triggers) {
  const listens = (node, use) => hints.get(node)?.uses?.includes(use);
  // One listener on a list or a table serves its items.
  const isList = element.matches('ul, ol, table, tbody');
  const isItem = element.matches('li, tr') && !element.querySelector('a[href], button, input, select') &&
    [element.parentElement, element.closest('ul, ol, table'), element.closest('ul, ol, table')?.parentElement]
      .some((above) => listens(above, 'clickable'));
  const shows = (...cursors) => cursors.includes(style.cursor) && outer?.cursor !== style.cursor;
  const isClickable = isItem || shows('pointer') || element.hasAttribute('onclick') ||
    element.matches('video[controls], audio[controls], [role=gridcell][tabindex], [role=separator][tabindex]') ||
    (!isList && !element.control && listens(element, 'clickable'));
  return [
    isClickable && 'clickable',
    (opensOnHover(element, triggers) || element.hasAttribute('aria-haspopup') || listens(element, 'hoverable')) && 'hoverable',
    (element.getAttribute('draggable') === 'true' || shows('grab', 'move')) && 'draggable',
    listens(element, 'dropzone') && 'dropzone',
  ].filter(Boolean);
}

/** `shown` is the element's own text. */
function nameOf(element, shown) {
  const field = element.matches('input, textarea, select') || isEditor(element);
  const textOf = (label) => label && (plainText(label, element) || label.textContent);
  const labelled = element.getAttribute('aria-labelledby')?.split(/\s+/)
    .map((id) => textOf(element.getRootNode().getElementById(id))).join(' ');
  const label = [...(element.labels ?? [])].map((label) => label.contains(element) ? plainText(label, element) : textOf(label));
  return [
    labelled, element.getAttribute('aria-label'), label.join(' '),
    element.localName === 'option' && element.label, element.localName === 'area' && element.alt,
    field ? BUTTONS.has(element.type) && (element.value || element.alt || element.type) : shown,
    element.getAttribute('placeholder'), element.getAttribute('title'), element.getAttribute('name'),
  ].map((text) => squeeze(text || '')).find(Boolean) ?? '';
}

/** Within the page the fragment says it all, and a table of contents would repeat the URL on every line. */
const hrefOf = (link) => link.href.replace(/^([a-z0-9+.-]+:\/\/)[^/?#]*@/, '$1').replace(`${location.href.split('#')[0]}#`, '#');

function stateOf(element, role) {
  const states = [];
  const aria = (name) => element.getAttribute(`aria-${name}`);
  if (element.localName === 'textarea' || (element.localName === 'input' && !BUTTONS.has(element.type) &&
      role !== 'checkbox' && role !== 'radio')) {
    // A fixed mask, so that not even the length of a password shows.
    const shown = isSecret(element) ? '********' : element.files ? [...element.files].map((it) => it.name).join(', ') : element.value;
    if (element.value) states.push(`value=${quote(shown, Infinity)}`);
    else if (element.placeholder && squeeze(element.placeholder) !== nameOf(element)) states.push(`placeholder=${quote(element.placeholder)}`);
    if (element.list) states.push(`suggests=${quote([...element.list.options].map((it) => it.value).join(', '))}`);
  } else if (aria('valuetext') ?? aria('valuenow')) {
    states.push(`value=${quote(aria('valuetext') ?? aria('valuenow'))}`);
  } else if (element.matches('meter, progress[value]')) {
    states.push(`value="${element.value}"`);
  }
  for (const bound of ['min', 'max']) {
    const value = aria(`value${bound}`) ?? (element.matches('input, meter, progress') && element.getAttribute(bound));
    if (value) states.push(`${bound}=${quote(value)}`);
  }
  if (element.matches(':user-invalid')) {
    // Why a form was not sent. The message may count a password's characters.
    states.push(isSecret(element) ? 'invalid' : `invalid=${quote(element.validationMessage)}`);
  } else if (aria('invalid') === 'true') states.push('invalid');
  if (role === 'link' && typeof element.href === 'string') states.push(`href=${quote(hrefOf(element))}`);
  const isOpen = element.localName === 'summary' ? String(element.parentElement?.open) : aria('expanded');
  const flags = {
    checked: element.checked === true || aria('checked') === 'true',
    mixed: (role === 'checkbox' && element.indeterminate) || aria('checked') === 'mixed' || aria('pressed') === 'mixed',
    selected: element.selected === true || aria('selected') === 'true',
    pressed: aria('pressed') === 'true',
    'not-pressed': aria('pressed') === 'false',
    expanded: isOpen === 'true',
    collapsed: isOpen === 'false',
    current: !['false', null].includes(aria('current')),
    required: element.required === true || aria('required') === 'true',
    readonly: element.readOnly === true || aria('readonly') === 'true',
    disabled: isDisabled(element),
  };
  if (['ascending', 'descending'].includes(aria('sort'))) states.push(`sorted=${aria('sort')}`);
  return [...states, ...Object.keys(flags).filter((flag) => flags[flag])];
}
