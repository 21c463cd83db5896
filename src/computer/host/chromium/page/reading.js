// The page as text, in the order and with the marks that a person sees.

const SKIPPED = new Set(['script', 'style', 'noscript', 'template', 'head', 'title', 'desc', 'defs', 'symbol']);
const GAUGES = new Set(['progress', 'progressbar', 'meter']);
const OPERANDS = {
  mfrac: ['', '/'], msup: ['', '^'], mover: ['', '^'], msub: ['', '_'], munder: ['', '_'],
  msubsup: ['', '_', '^'], munderover: ['', '_', '^'], mroot: ['', '^(1/'],
};
const SHIFTS = { super: '^', sub: '_' };
const EMBEDDED = { canvas: 'canvas', video: 'video', audio: 'audio', iframe: 'frame' };
const MAX_NAME_CHARACTERS = 200;

/** Collects text. A space or a line break is owed until something follows it. */
class Writer {
  parts = [];
  length = 0;
  owed = '';
  /** What the next text begins with, such as a heading's marks. */
  prefix = '';
  /** Nothing is owed right after a mark that opens something. */
  isOpening = true;
  /** A cell stays on its row's line. */
  isInCell = false;
  /** The text node that was written last, if nothing has come since. */
  lastRun = null;
  /** The rows so far, for `rowsOf`. */
  layout = { spans: new Map(), headings: null };

  space() { this.owed ||= ' '; }
  newline() { this.owed = '\n'; }

  write(text) {
    const owed = this.isOpening ? '' : this.owed;
    const whole = (owed === '\n' && this.isInCell ? ' <br> ' : owed) + this.prefix +
      (this.isInCell ? text.replaceAll('|', '\\|').replaceAll('\n', ' <br> ') : text);
    this.parts.push(whole);
    Object.assign(this, { length: this.length + whole.length, owed: '', prefix: '', isOpening: false, lastRun: null });
  }

  word(text) { this.space(), this.write(text), this.space(); }

  /** Puts `mark` around what is written until the function that it returns is called, if anything is. */
  wrap(mark, closing = mark) {
    const [count, before] = [this.parts.length, this.prefix];
    this.prefix += mark;
    return () => (this.parts.length > count ? this.parts.push(closing) : (this.prefix = before));
  }

  text() {
    return this.parts.join('').split('\n').map((line) => line.trimEnd()).filter((line) => !/^ ?(\| *)+$/.test(line))
      .join('\n').replace(/^\n+|\s+$/g, '').toWellFormed();
  }
}

function characterBox(node, index) {
  const range = new Range();
  range.setStart(node, index), range.setEnd(node, index + 1);
  return range.getBoundingClientRect();
}

/** What shows between two runs of text that no white space parts: `$19` and a raised `99` are not `$1999`. */
function between(last, node, style) {
  const [a, b] = [characterBox(last.node, last.node.length - 1), characterBox(node, 0)];
  if (!a.height || !b.height) return '';
  const areDigits = /\d$/.test(last.node.data) && /^\d/.test(node.data);
  if (b.top >= a.bottom || b.bottom <= a.top) return areDigits ? ' ' : '';
  const ratio = parseFloat(style.fontSize) / parseFloat(last.style.fontSize);
  const lift = ((a.top + a.bottom) - (b.top + b.bottom)) / 2 / Math.max(a.height, b.height);
  if ((ratio < 0.95 || style.verticalAlign === 'super') && lift > 0.1 && !last.mark) return '^';
  if (style.verticalAlign === 'sub' && last.style.verticalAlign !== 'sub') return '_';
  const isApart = Math.max(b.left - a.right, a.left - b.right) > 1.5;
  const isOff = Math.abs(ratio - 1) > 0.05 || Math.abs(lift) > 0.1;
  return isApart || (isOff && (areDigits || (last.mark && /^[\p{L}\p{N}]/u.test(node.data)))) ? ' ' : '';
}

function writeRun(out, node, style, most) {
  if (style.visibility !== 'visible' || style.webkitTextSecurity !== 'none' || !node.data) return;
  if (style.fontSize === '0px') return /\s/.test(node.data) && out.space();
  const written = node.data.slice(0, most + 1);
  const isBackwards = style.unicodeBidi.endsWith('override') && style.direction === 'rtl' && !/[\u0590-\u08ff]/.test(written);
  const data = isBackwards ? [...written].reverse().join('') : written;
  const text = style.whiteSpaceCollapse === 'collapse' ? data.replace(/[ \t\r\n]+/g, ' ') : null;
  if (text?.startsWith(' ')) out.space();
  if (text === ' ') return;
  const isJoined = out.lastRun && !out.owed && !out.prefix && /\S$/.test(out.lastRun.node.data) && /^\S/.test(data);
  const gap = isJoined && out.lastRun.style !== style ? between(out.lastRun, node, style) : '';
  out.write(gap + (text?.replace(/^ | $/g, '') ?? data));
  out.lastRun = { node, style, mark: gap.trim() };
  if (text?.endsWith(' ')) out.space();
}

/** Writes the text that CSS draws before or after an element. */
function writeDrawn(out, element, pseudo) {
  const text = hints.get(element)?.drawn?.[pseudo];
  const style = text && getComputedStyle(element, `::${pseudo}`);
  if (!text || style.visibility !== 'visible') return;
  const isApart = pseudo === 'marker' || style.display !== 'inline';
  if (isApart || /^[\s\d]/.test(text)) out.space();
  out.write(squeeze(text));
  if (isApart || /[\s\d]$/.test(text)) out.space();
  if (pseudo === 'marker') out.parts.push(' '), out.isOpening = true;
}

/** Opens a part of a formula with the sign for its place, and gives the job that closes it. */
function writeOperand(out, node) {
  const signs = OPERANDS[node.parentNode.localName];
  const sign = signs?.[[...node.parentNode.children].indexOf(node)] ?? '';
  if (sign.endsWith('(1/')) return out.wrap(sign, ')');
  if (node.localName === 'msqrt') return out.wrap(`${sign}√(`, ')');
  return signs && node.childElementCount > 1 ? out.wrap(`${sign}(`, ')') : out.wrap(sign || (node.localName === 'mfrac' ? ' ' : ''), '');
}

/** Whether a box has no room and clips all that it holds, as a closed panel does. */
function isShut(element, style) {
  const isFlat = () => (style.overflowY !== 'visible' && !element.clientHeight) || (style.overflowX !== 'visible' && !element.clientWidth);
  if (style.overflow === 'visible' || /^(inline|contents)$/.test(style.display) || !(element instanceof HTMLElement)) return false;
  if (['html', 'body', 'form'].includes(builtIn(element, 'localName')) || !element.firstChild || !isFlat()) return false;
  const escapes = style.position === 'static' ? /fixed|absolute/ : /fixed/;
  return ![...element.querySelectorAll('*')].some((inner) => escapes.test(getComputedStyle(inner).position));
}

/** By its style, or by a thin box that CSS lays across its middle. */
function isStruckOut(element, style) {
  if (style.textDecorationLine.includes('line-through')) return true;
  if (style.position !== 'relative' || builtIn(element, 'childElementCount') || !/\d/.test(element.textContent)) return false;
  return ['::before', '::after'].map((pseudo) => getComputedStyle(element, pseudo)).some((line) => {
    const { width, height } = boxOf(element);
    return line.content === '""' && line.position === 'absolute' && parseFloat(line.height) <= 3 &&
      Math.abs(parseFloat(line.top) / height - 0.5) < 0.2 && parseFloat(line.width) > 0.8 * width;
  });
}

function listDepth(item) {
  let depth = 0;
  while (depth < 8 && (item = item.parentElement?.closest('li'))) depth++;
  return depth;
}

/** The jobs that write a row, each value under its own heading. */
function rowJobs(out, places, style) {
  const jobs = places.flatMap((place, column) => {
    let start, before;
    const open = () => {
      before = out.isInCell;
      // After a cell of many lines, the bar would seem to continue the last of them.
      if (column) out.owed = '', out.parts.push(before ? ' \\| ' : places[column - 1].hasLines ? '\n| ' : ' | '), out.length += 3;
      else out.newline(), out.write('');
      Object.assign(out, { isOpening: true, lastRun: null });
      out.isInCell ||= places.length > 1 && (!place.cell || isData(place.cell));
      place.hasLines = !out.isInCell;
      start = out.parts.length;
    };
    const close = () => {
      if (place.cell) place.text = out.parts.slice(start).join('');
      else if (place.echoes?.text?.length <= MAX_NAME_CHARACTERS) out.parts.push(place.echoes.text), out.length += place.echoes.text.length;
      Object.assign(out, { isInCell: before, isOpening: false });
    };
    return [open, place.cell ? [place.cell, style] : () => place.draw?.(), close];
  });
  return [...jobs, () => out.newline()];
}

/** At least `most` characters of `root`. `describe` writes what an element is, and says if that is all of it. */
function render(root, most, describe, marksLinks) {
  const out = new Writer();
  // A stack rather than recursion: a page chooses its own depth.
  const work = [[root, null]];
  while (work.length && out.length <= 2 * most) {
    const job = work.pop();
    if (typeof job === 'function') { job(); continue; }
    const [node, outer] = job;
    const [type, tag] = [builtIn(node, 'nodeType'), builtIn(node, 'localName')];
    if (type === Node.TEXT_NODE) writeRun(out, node, outer, most);
    if (type !== Node.ELEMENT_NODE || SKIPPED.has(tag)) continue;
    const style = getComputedStyle(node);
    if (style.display === 'none' || style.contentVisibility === 'hidden' || isShut(node, style)) continue;
    const isInFormula = node instanceof MathMLElement && tag !== 'math';
    if (isInFormula) work.push(writeOperand(out, node));
    else if (tag === 'br' || !/^(inline|contents|ruby|math)/.test(style.display)) out.newline(), work.push(() => out.newline());
    if (tag === 'label') out.space();
    if (/^h[1-6]$/.test(tag)) work.push(out.wrap(`${'#'.repeat(tag[1])} `, ''));
    if (tag === 'li' && !out.isInCell) work.push(out.wrap('  '.repeat(listDepth(node)), ''));
    if (isStruckOut(node, style)) work.push(out.wrap('~~'));
    const shift = style.display === 'inline' && SHIFTS[style.verticalAlign];
    if (shift && /\S[\s+−-]+\S/.test(node.textContent)) work.push(out.wrap(`${shift}(`, ')'));
    if (marksLinks && tag === 'a' && /^(http|mailto)/.test(node.href)) work.push(out.wrap('[', `](${hrefOf(node)})`));
    if (tag === 'ins') work.push(out.wrap('++'));
    if (tag === 'rt') work.push(out.wrap('(', ')'));
    writeDrawn(out, node, 'marker');
    const isDescribed = style.visibility === 'visible' && tag !== 'form';
    if ((isDescribed && describe(out, node, style, outer)) || ['textarea', 'video', 'audio', 'iframe'].includes(tag)) continue;
    const rows = rowsOf(node, style, out.layout);
    // What CSS puts before a table's row is a cell of its own.
    const hasDrawnCell = rows && style.display === 'table-row' && hints.get(node)?.drawn?.before;
    if (hasDrawnCell) rows[0] = [{ draw: () => writeDrawn(out, node, 'before') }, ...rows[0]];
    else writeDrawn(out, node, 'before');
    if (hints.has(node)) work.push(() => writeDrawn(out, node, 'after'));

    let children = reordered(node, style) ?? builtIn(shadowOf(node) ?? node, 'childNodes');
    if (tag === 'slot' && node.assignedNodes().length) children = node.assignedNodes();
    if (tag === 'details' && !node.open) children = node.querySelectorAll(':scope > summary');
    const placed = rows && new Set(rows.flat().map((place) => place.cell));
    const beside = rows && floatingChildren(node).filter((it) => !placed.has(it)).map((it) => [it, style]);
    const jobs = rows && [...rows.flatMap((row) => rowJobs(out, row, style)), ...beside];
    for (let index = (jobs ?? children).length; index--;) work.push(jobs?.[index] ?? [children[index], style]);
  }
  return out.text();
}

/** What a picture or an icon stands for. */
function pictureLabel(element) {
  const [tag, label] = [element.localName, element.getAttribute('aria-label')];
  if (tag === 'img') return squeeze(element.alt || label || element.title);
  if (tag === 'svg') return squeeze(label ?? element.querySelector(':scope > title')?.textContent);
  if (tag === 'canvas' || element.getAttribute('role') === 'img') return squeeze(label);
  const named = ['i', 'span', 'div', 'b', 'em', 'td'].includes(tag) && (label ?? element.getAttribute('title'));
  const isIcon = named && !/[^\s\p{Co}]/u.test(element.textContent) && !shadowOf(element) &&
    !element.querySelector('a, button, input, select, textarea, iframe, [alt], [aria-label]');
  return isIcon ? squeeze(named) : '';
}

/** An element's text as a name, without what `except` holds. */
const plainText = (element, except) => squeeze(render(element, MAX_NAME_CHARACTERS, (out, node) => {
  const label = node !== element && node !== except && pictureLabel(node);
  if (label && !element.textContent.includes(label)) out.word(label);
  return node === except || node.localName === 'select';
}));

/** The words on the screen, with none of ours. */
function words(most) {
  const describe = (out, element) => {
    const isField = element.matches('input:not([type=checkbox], [type=radio]), textarea') && !isSecret(element);
    const shown = isField ? element.value || element.placeholder : pictureLabel(element);
    if (shown) out.word(shown);
  };
  return { text: innerWidth && innerHeight ? render(document.documentElement, most, describe) : '' };
}

/**
 * At least `most` characters of the page as text, if it has them, and the first ref number that it left unused.
 * Without `next` the text is for a file: it has no refs, and its links are Markdown's.
 */
function read(next, most) {
  const triggers = new Map();
  const refOf = (element) => {
    if (!refs.has(element)) elements.set(next, new WeakRef(element)), refs.set(element, next++);
    return `[ref=e${refs.get(element)}]`;
  };
  const control = (out, element, role) => {
    const shown = element.matches('input, textarea, select, option') ? '' : plainText(element);
    const name = nameOf(element, shown);
    out.word([role, quote(name), ...stateOf(element, role), ...(next ? [refOf(element)] : [])].join(' '));
    const saysMore = name.length > MAX_NAME_CHARACTERS || (shown && name !== shown);
    const line = out.layout.headings && lineIn(element);
    const isRow = line && under(out.layout.headings, line);
    return !(saysMore || isRow || role === 'select' || element.querySelector('a, button, input, select'));
  };
  const describe = (out, element, style, outer) => {
    const [tag, role] = [element.localName, roleOf(element)];
    if (role === 'link' && !next) return false;
    if (role) return control(out, element, role);
    if (tag === 'label' && element.control?.checkVisibility({ visibilityProperty: true }) === false) {
      // A styled checkbox: only its label shows.
      control(out, element.control, roleOf(element.control) ?? 'control');
      return false;
    }
    const kind = element.getAttribute('role') ?? tag;
    const uses = next ? usesOf(element, style, outer, triggers) : [];
    const hasState = uses.length || GAUGES.has(kind) || element.matches('[aria-sort], [aria-selected], [aria-current], [aria-disabled]');
    const states = hasState ? stateOf(element, kind) : [];
    const [picture, label] = [pictureLabel(element), squeeze(element.getAttribute('aria-label'))];
    const named = picture || label ? [quote(picture || label)] : [];
    if (uses.length) out.word([...uses, ...states, refOf(element)].join(' '));
    if (GAUGES.has(kind)) out.word([kind, ...named, ...(uses.length ? [] : states)].join(' '));
    else if (!uses.length && states.length) out.word(states.join(' '));
    else if (named.length && (picture || (uses.length && !element.textContent.trim()))) out.word(`image ${named}`);
    else if (/^(alert)?dialog$/.test(kind)) out.word(['dialog', ...named].join(' ')), out.newline();
    else if (tag === 'optgroup') out.word(`group ${quote(element.label)}`);
    else if (Object.hasOwn(EMBEDDED, tag) && element.clientWidth) out.word(`(${EMBEDDED[tag]})`);
    if (tag === 'img' && next) areasOf(element).forEach((area) => control(out, area, 'link'));
    return tag === 'progress' || tag === 'meter';
  };
  return { text: innerWidth && innerHeight ? render(document.documentElement, most, describe, !next) : '', next };
}
