//! Slows down guessing at one name's password, whether or not an account has that name.

use std::collections::HashMap;

use crate::base::{Refusal, refusal};

const FREE_ATTEMPTS: u32 = 5;
const FIRST_WAIT_SECONDS: i64 = 15;
/// Short, since whoever guesses at an Admin's name also keeps that Admin waiting.
const MAX_WAIT_SECONDS: i64 = 300;
const MAX_NAMES: usize = 10_000;

#[derive(Default)]
pub(super) struct Throttle(HashMap<String, Attempts>);

#[derive(Default)]
struct Attempts {
    count: u32,
    last_second: i64,
    is_account: bool,
}

impl Throttle {
    /// Counts an attempt before it is checked, so that guessing in parallel gains nothing.
    pub fn admit(&mut self, name: &str, is_account: bool, now_second: i64) -> Result<(), Refusal> {
        if self.0.len() >= MAX_NAMES {
            // Made-up names must not push out the count of a real one.
            self.0.retain(|_, attempts| attempts.is_account);
        }
        let attempts = self.0.entry(name.to_owned()).or_default();
        // A clock that was set back must not lengthen the wait.
        attempts.last_second = attempts.last_second.min(now_second);
        if let Some(doublings) = attempts.count.checked_sub(FREE_ATTEMPTS) {
            let wait = (FIRST_WAIT_SECONDS << doublings.min(16)).min(MAX_WAIT_SECONDS);
            let left = attempts.last_second + wait - now_second;
            if left > 0 {
                return Err(refusal!(Throttled, "account-throttled", seconds = left));
            }
        }
        *attempts = Attempts { count: attempts.count.saturating_add(1), last_second: now_second, is_account };
        Ok(())
    }

    pub fn forgive(&mut self, name: &str) {
        self.0.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_five_minutes() {
        let mut throttle = Throttle::default();
        let admitted: Vec<_> =
            (0..1100).filter(|&second| throttle.admit("ada", true, second).is_ok()).collect();
        assert_eq!(admitted, [0, 1, 2, 3, 4, 19, 49, 109, 229, 469, 769, 1069]);
    }

    #[test]
    fn a_flood_of_names_is_bounded_and_frees_no_account() {
        let mut throttle = Throttle::default();
        (0..5).for_each(|_| throttle.admit("ada", true, 0).unwrap());
        (0..3 * MAX_NAMES).for_each(|n| throttle.admit(&n.to_string(), false, 0).unwrap());
        assert!(throttle.0.len() <= MAX_NAMES);
        assert!(throttle.admit("ada", true, 0).is_err());
    }

    #[test]
    fn a_clock_set_back_does_not_lengthen_the_wait() {
        let mut throttle = Throttle::default();
        (0..5).for_each(|_| throttle.admit("ada", true, 1_000_000).unwrap());
        assert!(throttle.admit("ada", true, 0).is_err());
        assert!(throttle.admit("ada", true, 15).is_ok());
    }
}
