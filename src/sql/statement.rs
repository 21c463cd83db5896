//! Running a statement on either database.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::cell::{self, FromCell, SqlRow, Values};
use super::error::SqlResult;
use super::link::Link;
use super::pools::{Lane, Postgres};
use crate::base::Refusal;

#[derive(Clone, Copy)]
pub enum Sql<'a> {
    File(&'a rusqlite::Connection),
    Server(&'a Link),
}

impl Sql<'_> {
    /// In a transaction on a server, it travels with the next statement that needs an answer, and fails that.
    pub fn run(self, statement: &str, values: Values) -> SqlResult<()> {
        match self {
            Self::File(_) => self.count(statement, values).map(drop),
            Self::Server(link) => Ok(link.run(statement, values)?),
        }
    }

    /// Gives the number of rows that it changed.
    pub fn count(self, statement: &str, values: Values) -> SqlResult<usize> {
        match self {
            Self::File(db) => Ok(db.prepare_cached(statement)?.execute(cell::for_sqlite(values))?),
            Self::Server(link) => Ok(link.ask(statement, values)?.changed),
        }
    }

    /// Hands `take` each row until it breaks. A server sends all of them regardless.
    pub fn each(
        self,
        query: &str,
        values: Values,
        mut take: impl FnMut(&SqlRow) -> SqlResult<ControlFlow<()>>,
    ) -> SqlResult<()> {
        match self {
            Self::File(db) => {
                let mut query = db.prepare_cached(query)?;
                let mut rows = query.query(cell::for_sqlite(values))?;
                while let Some(row) = rows.next()?
                    && take(&SqlRow::File(row))?.is_continue()
                {}
            }
            Self::Server(link) => {
                for row in &link.ask(query, values)?.rows {
                    if take(&SqlRow::Server(row))?.is_break() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn all<T, C: Default + Extend<T>>(
        self,
        query: &str,
        values: Values,
        read: impl Fn(&SqlRow) -> SqlResult<T>,
    ) -> SqlResult<C> {
        let mut all = C::default();
        self.each(query, values, |row| {
            all.extend([read(row)?]);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    pub fn one<T>(
        self,
        query: &str,
        values: Values,
        read: impl Fn(&SqlRow) -> SqlResult<T>,
    ) -> SqlResult<Option<T>> {
        let mut first = None;
        self.each(query, values, |row| {
            first = Some(read(row)?);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(first)
    }

    /// The first column of the first row.
    pub fn value<T: FromCell>(self, query: &str, values: Values) -> SqlResult<Option<T>> {
        self.one(query, values, |row| row.get(0))
    }

    /// The first column of each row.
    pub fn column<T: FromCell, C: Default + Extend<T>>(self, query: &str, values: Values) -> SqlResult<C> {
        self.all(query, values, |row| row.get(0))
    }

    pub fn exists(self, query: &str, values: Values) -> SqlResult<bool> {
        Ok(self.one(query, values, |_| Ok(()))?.is_some())
    }
}

impl Postgres {
    /// Runs statements that each stand alone.
    pub fn with<T, E: From<Refusal>>(
        self: &Arc<Self>,
        lane: Lane,
        work: impl FnOnce(Sql) -> Result<T, E>,
    ) -> Result<T, E> {
        work(Sql::Server(&self.link(lane)?))
    }
}
