//! Lines up rows of untrusted text in columns.

use crate::cli::terminal;

pub fn render<const COLUMNS: usize>(
    head: [String; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: Vec<_> =
        std::iter::once(head).chain(rows).map(|row| row.map(|cell| terminal::line(&cell))).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, widest)| format!("{cell}{}", " ".repeat(widest - width(cell) + 2)));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Enough for the Chinese headings. The only other text that is not ASCII stands in a last column.
fn width(cell: &str) -> usize {
    cell.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum()
}
