//! Copies rows from a home's file into a fleet's table of the same name, and compares them there.

use std::ops::ControlFlow;

use sha2::{Digest, Sha256};

use super::{Cell, Sql, SqlError, SqlResult, SqlRow, ToCell, Values};

/// `which` follows the table's name: a condition, and an order that leaves no ties.
pub fn copy_table(
    from: Sql,
    to: Sql,
    table: &str,
    columns: &str,
    which: &str,
    values: Values,
) -> SqlResult<()> {
    let query = format!("SELECT {columns} FROM {table} {which}");
    let places = Vec::from_iter(columns.split(',').map(|_| "?")).join(", ");
    let insert = format!("INSERT INTO {table} ({columns}) VALUES ({places})");
    let sent = digest_of(from, &query, values, |cells| {
        to.run(&insert, &Vec::from_iter(cells.iter().map(|cell| cell as &dyn ToCell)))
    })?;
    if digest_of(to, &query, values, |_| Ok(()))? != sent {
        return Err(SqlError::Unfit(format!("the rows of `{table}` came back changed")));
    }
    Ok(())
}

fn digest_of(
    db: Sql,
    query: &str,
    values: Values,
    take: impl Fn(&[Cell]) -> SqlResult<()>,
) -> SqlResult<Vec<u8>> {
    let mut digest = Sha256::new();
    db.each(query, values, |row: &SqlRow| {
        let cells = (0..row.width()).map(|column| row.cell(column)).collect::<SqlResult<Vec<_>>>()?;
        digest.update(format!("{cells:?}"));
        take(&cells).map(ControlFlow::Continue)
    })?;
    Ok(digest.finalize().to_vec())
}
