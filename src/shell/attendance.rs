//! Who is using an open session, and since when nobody has.
//!
//! Other processes learn both from its holds. One that no client is behind only keeps the session in the operators'
//! list, where its jobs can be stopped.

use std::collections::HashMap;

use jiff::Timestamp;

use super::host::sessions::Hold;
use crate::base::ShellSessionId;

#[derive(Default)]
pub(super) struct Attendance {
    /// By the seat's own id.
    seats: HashMap<ShellSessionId, Hold>,
    for_jobs: Option<Hold>,
    left_at: Option<Timestamp>,
}

impl Attendance {
    pub fn enter(&mut self, seat: ShellSessionId, hold: Hold) {
        self.seats.insert(seat, hold);
        (self.for_jobs, self.left_at) = (None, None);
    }

    /// False if that seat is not in the session.
    pub fn attend(&mut self, seat: &ShellSessionId) -> bool {
        let Some(hold) = self.seats.get_mut(seat) else { return false };
        hold.set_has_client(true);
        self.left_at = None;
        true
    }

    /// The seat's client seems to have gone, but could come back.
    pub fn step_away(&mut self, seat: &ShellSessionId, now: Timestamp) {
        if let Some(hold) = self.seats.get_mut(seat) {
            hold.set_has_client(false);
        }
        if !self.seats.values().any(Hold::has_client) {
            self.left_at.get_or_insert(now);
        }
    }

    pub fn leave(&mut self, seat: &ShellSessionId, now: Timestamp) {
        self.step_away(seat, now);
        self.for_jobs = self.seats.remove(seat).or(self.for_jobs.take());
    }

    /// For a session whose jobs have all ended. True if it has no seat either.
    pub fn release_jobs(&mut self) -> bool {
        self.for_jobs = None;
        self.seats.is_empty()
    }

    pub fn left_at(&self) -> Option<Timestamp> {
        self.left_at
    }
}
