//! One connection to PostgreSQL. In a transaction, the statements that need no answer go out together with the next
//! that does, in one round trip.

use std::cell::{Cell as Flag, RefCell};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use deadpool_postgres::Object;
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use regex::{Captures, Regex};

use super::error::{refusal_for, silent};
use super::pools::{Lane, PROMPTLY, Postgres};
use super::{Cell, Values};
use crate::base::Refusal;

/// Longer than the server lets a statement wait for a lock.
const PATIENCE: Duration = Duration::from_secs(30);
/// `try_join_all` starts up to 30 futures in their order.
const MOST_AT_ONCE: usize = 28;

type Statement<'a> = (String, Vec<Cell<'a>>);

pub struct Link {
    pub(super) postgres: Arc<Postgres>,
    client: Option<Box<Object>>,
    waiting: RefCell<Vec<Statement<'static>>>,
    pub(super) in_transaction: Flag<bool>,
    /// It is closed when it is dropped, which ends whatever it holds on the server.
    is_spent: Flag<bool>,
    pub patience: Duration,
}

#[derive(Default)]
pub struct Outcome {
    pub rows: Vec<tokio_postgres::Row>,
    pub changed: usize,
}

impl Postgres {
    pub fn link(self: &Arc<Self>, lane: Lane) -> Result<Link, Refusal> {
        Ok(Link {
            postgres: Arc::clone(self),
            client: Some(Box::new(self.client(lane)?)),
            waiting: RefCell::default(),
            in_transaction: false.into(),
            is_spent: matches!(lane, Lane::Maintainer).into(),
            patience: if matches!(lane, Lane::Prompt | Lane::Maintainer) { PROMPTLY } else { PATIENCE },
        })
    }
}

impl Link {
    pub(super) fn run(&self, statement: &str, values: Values) -> Result<(), Refusal> {
        if !self.in_transaction.get() || self.waiting.borrow().len() >= MOST_AT_ONCE {
            return self.ask(statement, values).map(drop);
        }
        let cells = values.iter().map(|value| value.to_cell().into_owned()).collect();
        self.waiting.borrow_mut().push((translated(statement), cells));
        Ok(())
    }

    pub(super) fn ask(&self, statement: &str, values: Values) -> Result<Outcome, Refusal> {
        let mut all: Vec<Statement> = self.waiting.take();
        all.push((translated(statement), values.iter().map(|value| value.to_cell()).collect()));
        self.exchange(async |client| {
            let mut prepared = Vec::new();
            for (text, cells) in &all {
                prepared.push((client.prepare_cached(text).await?, cells));
            }
            let outcomes = try_join_all(prepared.iter().map(async |(statement, cells)| {
                let mut stream = std::pin::pin!(client.query_raw(statement, cells.iter()).await?);
                let rows = stream.as_mut().try_collect().await?;
                Ok(Outcome { rows, changed: stream.rows_affected().unwrap_or(0) as usize })
            }));
            Ok(outcomes.await?.pop().unwrap_or_default())
        })
    }

    /// Several statements without values, as they are written.
    pub fn batch(&self, statements: &str) -> Result<(), Refusal> {
        if !self.waiting.borrow().is_empty() {
            self.ask("SELECT", &[])?;
        }
        self.exchange(async |client| client.batch_execute(statements).await)
    }

    fn exchange<T>(
        &self,
        work: impl AsyncFnOnce(&Object) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Refusal> {
        let refusal = match self.client.as_ref().and_then(|it| self.postgres.wait(self.patience, work(it))) {
            Some(Ok(done)) => return Ok(done),
            Some(Err(error)) => refusal_for(&error),
            None => silent(),
        };
        self.is_spent.set(true);
        Err(self.postgres.noting(refusal))
    }

    /// Whether a statement has failed, after which a transaction can only be rolled back.
    pub(super) fn has_failed(&self) -> bool {
        self.is_spent.get()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let Some(client) = self.client.take().map(|boxed| *boxed) else { return };
        if self.is_spent.get() {
            drop(Object::take(client));
        } else if self.in_transaction.get() {
            self.postgres.runtime.spawn(async move {
                if !matches!(
                    tokio::time::timeout(PROMPTLY, client.batch_execute("ROLLBACK")).await,
                    Ok(Ok(()))
                ) {
                    drop(Object::take(client));
                }
            });
        }
    }
}

fn translated(statement: &str) -> String {
    #[expect(clippy::unwrap_used, reason = "the pattern is fixed, and every test of a fleet uses it")]
    static OURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\?[0-9]*|INDEXED BY [a-z_]+").unwrap());
    let mut count = 0;
    let theirs = |found: &Captures| match found[0].strip_prefix('?') {
        None => String::new(),
        Some("") => {
            count += 1;
            format!("${count}")
        }
        Some(number) => format!("${number}"),
    };
    OURS.replace_all(statement, theirs).into_owned()
}
