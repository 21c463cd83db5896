// Which column a value stands in: in a table, and in boxes that are only laid out as one.

const MAX_COLUMNS = 200;
/** Boxes with more text than this are a page's layout, and no cells. */
const MAX_CELL_CHARACTERS = 500;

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
  (cell.localName === 'td' && !cell.querySelector('table') && cell.closest('table')?.rows[0]?.lastElementChild?.localName === 'th');
const boxOf = (element) => builtIn(element, 'getBoundingClientRect').call(element);

/** The rows that an element's children make, or nothing. A row has one place for each column. */
function rowsOf(element, style, spans) {
  const isTableRow = style.display === 'table-row' || builtIn(element, 'role') === 'row';
  if (!(isTableRow || /grid$|flex$/.test(style.display)) || !isAllBoxes(element)) return null;
  if (isTableRow) return [tableRow(element, spans)];
  if (style.display.endsWith('grid')) return gridRows(element);
  return style.flexDirection === 'row' && linesUp(element) ? [shownChildren(element).map((cell) => ({ cell }))] : null;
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
  return Array.from(places.slice(0, places.findLastIndex(Boolean) + 1), (place) => place || {});
}

function gridRows(grid) {
  const cells = shownChildren(grid);
  if (cells.length < 2 || !cells.every(isSmall)) return null;
  const style = getComputedStyle(grid);
  const widths = style.gridTemplateColumns.match(/[\d.]+(?=px)/g)?.map(Number) ?? [];
  if (widths.length < 2 || widths.length > MAX_COLUMNS || style.direction !== 'ltr') return null;
  let edge = boxOf(grid).left + parseFloat(style.paddingLeft) + parseFloat(style.borderLeftWidth);
  const ends = widths.map((width) => (edge += width + (parseFloat(style.columnGap) || 0)));
  const rows = [];
  for (const cell of cells) {
    const { left } = boxOf(cell);
    const found = ends.findIndex((end) => left < end - 1);
    const column = found < 0 ? ends.length - 1 : found;
    if (!rows.length || column < rows.at(-1).length) rows.push([]);
    while (rows.at(-1).length < column) rows.at(-1).push({});
    rows.at(-1).push({ cell });
  }
  return rows;
}

/** Whether a box's children stand right above or below those of its neighbour. */
function linesUp(row) {
  const cells = shownChildren(row);
  if (cells.length < 3 || cells.length > MAX_COLUMNS || !cells.every(isSmall)) return false;
  return ['previousElementSibling', 'nextElementSibling'].some((side) => {
    const others = builtIn(row, side) ? shownChildren(builtIn(row, side)) : [];
    return others.length === cells.length &&
      cells.every((cell, index) => Math.abs(boxOf(cell).left - boxOf(others[index]).left) < 2);
  });
}
