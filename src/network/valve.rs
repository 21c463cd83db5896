//! Stands before every byte that a connection sends. A label may have been taken in another process, and a budget spent
//! by another connection, so neither waits for the next review.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::guard::{Employee, Guard, Reviewed};
use crate::home::Spending;

/// How much one connection can send past a budget.
const REVIEW_EVERY_BYTES: usize = 64 << 10;

pub struct Valve {
    pub guard: Arc<Guard>,
    /// With the labels that it had when this connection was last decided.
    pub employee: Employee,
    traffic: Arc<dyn Reviewed>,
    closed: CancellationToken,
    unreviewed_bytes: usize,
}

impl Valve {
    /// A review of `traffic` that refuses the connection cancels `closed`.
    pub fn new(
        guard: Arc<Guard>,
        employee: Employee,
        traffic: Arc<dyn Reviewed>,
        closed: CancellationToken,
    ) -> Self {
        Self { guard, employee, traffic, closed, unreviewed_bytes: 0 }
    }

    pub fn is_open(&mut self) -> bool {
        let Ok(held) = self.guard.labels_by_now(&self.employee) else { return false };
        let is_spending = self.unreviewed_bytes >= REVIEW_EVERY_BYTES && {
            self.unreviewed_bytes = 0;
            self.guard.engine().interests().usage
        };
        if is_spending || !held.labels.keys().eq(self.employee.labels.labels.keys()) {
            self.traffic.review();
            self.employee.labels = Arc::new(held);
        }
        !self.closed.is_cancelled()
    }

    pub fn count(&mut self, bytes: usize) {
        self.unreviewed_bytes += bytes;
        self.guard
            .count(&self.employee.name, Spending { bytes_sent_today: bytes as i64, ..Spending::default() });
    }
}
