// Which column a value stands in: in a table, and in boxes that are only laid out as one.

const MAX_COLUMNS = 200;
/** Boxes with more text than this are a page's layout, and no cells. */
const MAX_CELL_CHARACTERS = 500;
/** What can lie between two rows of boxes, such as a rule or a date: in pixels, and in elements. */
const MAX_ROW_DISTANCE = 100;
const MAX_ELEMENTS_BETWEEN = 6;

/** Rows would leave out a shadow tree, what a slot shows, and text that stands in no box. */
const isAllBoxes = (element) => !shadowOf(element) && !['slot', 'details'].includes(builtIn(element, 'localName')) &&
  [...builtIn(element, 'childNodes')].every((child) => builtIn(child, 'nodeType') !== Node.TEXT_NODE || !child.data.trim());
const boxesIn = (element, isFloating) => [...builtIn(element, 'children')].flatMap((child) => {
  const { display, position } = getComputedStyle(child);
  if (display === 'contents' && isAllBoxes(child)) return boxesIn(child, isFloating);
  return display !== 'none' && /absolute|fixed/.test(position) === isFloating ? [child] : [];
});
const shownChildren = (element) => boxesIn(element, false);
const floatingChildren = (element) => boxesIn(element, true);
const isSmall = (cell) => builtIn(cell, 'textContent').length <= MAX_CELL_CHARACTERS &&
  !builtIn(cell, 'querySelector').call(cell, 'table');
/** A long cell is still a value where its table has headings. */
const isData = (cell) => isSmall(cell) ||
  (cell.localName === 'td' && cell.closest('table')?.rows[0]?.lastElementChild?.localName === 'th');
const boxOf = (element) => builtIn(element, 'getBoundingClientRect').call(element);
const withGaps = (places) => Array.from(places, (place) => place || {});

/**
 * The rows that an element's children make, or nothing. A row has one place for each column.
 * `layout` remembers the rows above: their `spans`, and the boxes of their `headings`.
 */
function rowsOf(element, style, layout) {
  const isAriaRow = builtIn(element, 'role') === 'row';
  if (style.display === 'table-row' || (isAriaRow && element.querySelector(':scope > :is([aria-colspan], [aria-rowspan])'))) {
    return isAllBoxes(element) ? [tableRow(element, layout.spans)] : null;
  }
  const grid = style.display.endsWith('grid') && isAllBoxes(element) && gridRows(element, style);
  if (grid) return grid;
  const aligned = style.display !== 'inline' && alignedRow(element, layout);
  if (aligned) return [aligned];
  return isAriaRow && isAllBoxes(element) ? [tableRow(element, layout.spans)] : null;
}

/** A place holds a cell, or `echoes` one that reaches into it from the left or from above. */
function tableRow(row, spans) {
  const group = builtIn(row, 'parentNode');
  const places = (spans.get(group) ?? []).map((above) => above?.left > 0 && { echoes: above.echoes, left: above.left - 1 });
  let column = 0;
  for (const cell of shownChildren(row)) {
    const span = (own, aria) => builtIn(cell, own) ?? Number(builtIn(cell, aria) ?? 1);
    const left = (span('rowSpan', 'ariaRowSpan') || Infinity) - 1;
    while (places[column]) column++;
    const place = places[column++] = { cell, left };
    place.echoes = place;
    for (let more = span('colSpan', 'ariaColSpan'); more > 1 && column < MAX_COLUMNS; more--) {
      places[column++] = { echoes: place, left };
    }
  }
  spans.set(group, places);
  return withGaps(places.slice(0, places.findLastIndex(Boolean) + 1));
}

/** Where each of a grid's rows or columns ends, counted from its content's edge. */
function trackEnds(template, gap, room, spread) {
  const sizes = template.match(/[\d.]+(?=px)/g)?.map(Number) ?? [];
  const free = Math.max(room - sizes.reduce((sum, size) => sum + size + gap, -gap), 0);
  const wider = spread.startsWith('space-') ? free / (sizes.length + { between: -1, around: 0, evenly: 1 }[spread.slice(6)] || 1) : 0;
  const left = free - wider * (sizes.length - 1);
  let edge = /end$/.test(spread) ? left : /center|space-/.test(spread) ? left / 2 : 0;
  return sizes.map((size) => (edge += size + gap + wider));
}

function trackAt(ends, offset) {
  let [low, high] = [0, ends.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (offset < ends[middle] - 0.5) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** By where each cell stands, which need not be the order in which they are written. */
function gridRows(grid, style) {
  const [cells, outer] = [shownChildren(grid), boxOf(grid)];
  const inset = (side) => parseFloat(style[`padding${side}`]) + parseFloat(style[`border${side}Width`]);
  const [left, right, top] = [outer.left + inset('Left'), outer.right - inset('Right'), outer.top + inset('Top')];
  const across = trackEnds(style.gridTemplateColumns, parseFloat(style.columnGap) || 0, right - left, style.justifyContent);
  const down = trackEnds(style.gridTemplateRows, parseFloat(style.rowGap) || 0, outer.bottom - inset('Bottom') - top, style.alignContent);
  if (cells.length < 2 || across.length < 2 || across.length > MAX_COLUMNS || !down.length) return null;
  const [rows, stacked] = [[], []];
  for (const cell of cells) {
    const box = boxOf(cell);
    const x = (style.direction === 'ltr' ? box.left - left : right - box.right) + grid.scrollLeft * (style.direction === 'ltr' ? 1 : -1);
    const y = box.top - top + grid.scrollTop;
    const [column, first, place] = [trackAt(across, x), trackAt(down, y), { cell }];
    if (rows[first]?.[column]?.cell) stacked.push([place]);
    else (rows[first] ??= [])[column] = place;
    const last = getComputedStyle(cell).gridRow === 'auto' ? first : trackAt(down, y + box.height - 2);
    for (let row = first + 1; row <= Math.min(last, first + MAX_COLUMNS); row++) (rows[row] ??= [])[column] ??= { echoes: place };
  }
  const filled = rows.filter(Boolean).map(withGaps);
  const hasHeadings = filled.length > 1 && across.every((_, column) => filled[0][column]?.cell && isSmall(filled[0][column].cell));
  return hasHeadings || cells.every(isSmall) ? [...filled, ...stacked] : null;
}

/** The boxes that stand side by side in an element, in the order of reading, if it holds nothing else. */
function lineIn(element) {
  const count = builtIn(element, 'childElementCount');
  if (count < 2 || count > MAX_COLUMNS || !isAllBoxes(element)) return null;
  const cells = shownChildren(element).length ? shownChildren(element) : floatingChildren(element);
  const line = cells.map((cell) => ({ cell, box: boxOf(cell) })).filter(({ cell, box }) => box.width || builtIn(cell, 'firstChild'));
  line.sort((one, other) => one.box.left - other.box.left);
  const tall = line.map(({ box }) => box).filter((box) => box.height > 1);
  const [top, bottom] = [Math.max(...tall.map((box) => box.top)), Math.min(...tall.map((box) => box.bottom))];
  const isLine = line.length > 1 && tall.length && top < bottom &&
    line.every(({ box }, index) => !index || box.left > line[index - 1].box.right - 2) &&
    line.every(({ cell }) => isSmall(cell) && getComputedStyle(cell).display !== 'inline');
  if (!isLine) return null;
  if (getComputedStyle(element).direction === 'rtl') line.reverse();
  return Object.assign(line, { top, bottom: Math.max(...tall.map((box) => box.bottom)) });
}

/** The places of `line` in the columns of `above`, if each of its boxes shares an edge with one of those. */
function under(above, line) {
  if (!above || line.top <= above.top || line.top > above.bottom + MAX_ROW_DISTANCE) return null;
  const places = [];
  for (const { cell, box } of line) {
    const column = above.findIndex((it) => Math.abs(it.box.left - box.left) < 2 || Math.abs(it.box.right - box.right) < 2);
    if (column < places.length) return null;
    places[column] = { cell };
  }
  return withGaps(places);
}

/** The next line of boxes, if one comes soon. */
function lineAfter(element) {
  let node = element;
  for (let steps = 0; steps < MAX_ELEMENTS_BETWEEN; steps++) {
    let next = node !== element && builtIn(node, 'firstElementChild');
    while (!next && node) [next, node] = [builtIn(node, 'nextElementSibling'), builtIn(node, 'parentElement')];
    if (!(node = next)) return null;
    const line = lineIn(node);
    if (line) return line;
  }
  return null;
}

/** A row of boxes that stand beneath the headings of an earlier one, or that are such headings. */
function alignedRow(element, layout) {
  const line = lineIn(element);
  if (!line) return null;
  const places = under(layout.headings, line);
  if (places) return Object.assign(layout.headings, { bottom: line.bottom }), places;
  const below = line.filter(({ cell }) => builtIn(cell, 'textContent').trim()).length > 1 && lineAfter(element);
  if (!below || !under(line, below)) return null;
  layout.headings = line;
  return line.map(({ cell }) => ({ cell }));
}

/** A flex box's children in the order in which they are drawn. */
function reordered(element, style) {
  if (!style.display.endsWith('flex') || !isAllBoxes(element)) return null;
  const ranked = [...builtIn(element, 'children')].map((child) => [Number(getComputedStyle(child).order), child]);
  const children = ranked.sort((one, other) => one[0] - other[0]).map(([, child]) => child);
  return style.flexDirection.endsWith('reverse') ? children.reverse() : children;
}
