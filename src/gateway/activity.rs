//! What the logs say, for an operator: counts over time, each policy's hits, and pages of rows.

use std::io;

use super::Gateway;
use crate::audit::{Bucket, Entry, Filter, Log, Page, Tally};
use crate::domain::{Entity, Facts, Operator, Refusal, Request};

const PAGE_ROWS: usize = 50;

/// The logs, opened for reading by one decision.
pub struct Logbook<'a>(&'a Gateway);

impl Gateway {
    pub fn logbook(&self, operator: &Operator) -> Result<Logbook<'_>, Refusal> {
        let request = Request::new(operator.entity(), "read_logs", Entity::gateway(), Facts::new());
        self.authorize(request).map(|_permit| Logbook(self))
    }

    /// A value that changes when anyone does more than look. Asking is not logged, so a page can poll it.
    pub fn activity_pulse(&self) -> Result<String, Refusal> {
        let decisions = self.audit.tally(Tally::pulse).map_err(unreadable)?;
        Ok(format!("{decisions}/{}", self.audit.read(Log::Security).map_err(unreadable)?.end()))
    }
}

impl Logbook<'_> {
    pub fn tally<T>(&self, look: impl FnOnce(&Tally) -> T) -> Result<T, Refusal> {
        self.0.audit.tally(look).map_err(unreadable)
    }

    /// `count` buckets of `minutes` each, up to now.
    pub fn buckets(&self, minutes: u16, count: u16) -> Result<Vec<Bucket>, Refusal> {
        self.tally(|tally| tally.buckets(self.0.now(), minutes, count))
    }

    pub fn page<E: Entry>(&self, filter: &Filter, cursor: Option<&str>) -> Result<Page<E>, Refusal> {
        self.0.audit.page(filter, cursor, PAGE_ROWS).map_err(unreadable)
    }
}

fn unreadable(cause: io::Error) -> Refusal {
    match cause.kind() {
        io::ErrorKind::InvalidInput => Refusal::invalid(format!("`cursor` is {cause}. Leave it out.")),
        _ => Refusal::storage("read the log", cause),
    }
}
