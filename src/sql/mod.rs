//! One way to run a statement, on SQLite in a home and on PostgreSQL in a fleet, so that each is written once.
//!
//! Statements keep to the SQL that both understand, with SQLite's `?` and `?1`. `INDEXED BY` is left out for PostgreSQL.

mod address;
mod cell;
mod copy;
mod error;
mod link;
mod pools;
mod statement;
mod transaction;

pub use cell::{Cell, FromCell, Json, SqlRow, ToCell, Values};
pub(crate) use cell::{stored_as_text, values};
pub use copy::copy_table;
pub use error::{SqlError, SqlResult};
pub use link::Link;
pub use pools::{Lane, Postgres};
pub use statement::Sql;
pub use transaction::Transaction;
