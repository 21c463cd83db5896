//! Slows down guessing at one name's password, whether or not an account has that name. Guesses are counted for each
//! source, so that they keep only the guesser waiting.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::base::{Refusal, refusal};

const FREE_ATTEMPTS: u32 = 5;
/// For all the addresses together that a name has not signed in from, since a guesser may have many.
const FREE_ATTEMPTS_OF_STRANGERS: u32 = 50;
const FIRST_WAIT_SECONDS: i64 = 15;
const MAX_WAIT_SECONDS: i64 = 300;
/// A count is forgotten after this long without an attempt.
const MEMORY_SECONDS: i64 = 24 * 60 * 60;
const MAX_COUNTS: usize = 10_000;

/// Where a password comes from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Guesser {
    /// A browser or program that has proved the password before, by its id.
    Device(String),
    Address(IpAddr),
    Strangers,
}

/// How well a source is known. Each kind has a line of its own for having passwords checked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Acquaintance {
    Device,
    Address,
    Stranger,
}

#[derive(Default)]
pub(super) struct Throttle {
    counts: HashMap<(String, Guesser), Attempts>,
    /// The addresses that each name has signed in from.
    familiar: HashSet<(String, Guesser)>,
}

#[derive(Default)]
struct Attempts {
    count: u32,
    last_second: i64,
    is_account: bool,
}

impl Throttle {
    /// Counts an attempt before it is checked, so that guessing in parallel gains nothing.
    pub fn admit(
        &mut self,
        name: &str,
        from: &Guesser,
        is_account: bool,
        now_second: i64,
    ) -> Result<Acquaintance, Refusal> {
        if self.counts.len() >= MAX_COUNTS {
            // Made-up names must not push out the count of a real one.
            self.counts.retain(|_, it| it.is_account && now_second - it.last_second < MEMORY_SECONDS);
        }
        let acquaintance = self.acquaintance(name, from);
        let all = (acquaintance == Acquaintance::Stranger)
            .then_some((Guesser::Strangers, FREE_ATTEMPTS_OF_STRANGERS));
        let counted = || all.clone().into_iter().chain([(from.clone(), FREE_ATTEMPTS)]);
        for (guesser, free) in counted() {
            let attempts = self.counts.get_mut(&(name.to_owned(), guesser));
            if let Some(left @ 1..) = attempts.map(|attempts| attempts.seconds_left(free, now_second)) {
                return Err(refusal!(Throttled, "account-throttled", seconds = left));
            }
        }
        for (guesser, _) in counted() {
            let attempts = self.counts.entry((name.to_owned(), guesser)).or_default();
            *attempts =
                Attempts { count: attempts.count.saturating_add(1), last_second: now_second, is_account };
        }
        Ok(acquaintance)
    }

    /// The password was right. What other sources have tried still counts.
    pub fn forgive(&mut self, name: &str, from: &Guesser) {
        let key = (name.to_owned(), from.clone());
        self.counts.remove(&key);
        if self.acquaintance(name, from) == Acquaintance::Stranger {
            let all = self.counts.get_mut(&(name.to_owned(), Guesser::Strangers));
            all.into_iter().for_each(|all| all.count = all.count.saturating_sub(1));
            self.familiar.extend((self.familiar.len() < MAX_COUNTS).then_some(key));
        }
    }

    fn acquaintance(&self, name: &str, from: &Guesser) -> Acquaintance {
        match from {
            Guesser::Device(_) => Acquaintance::Device,
            Guesser::Address(IpAddr::V4(Ipv4Addr::LOCALHOST) | IpAddr::V6(Ipv6Addr::LOCALHOST)) => {
                Acquaintance::Address
            }
            _ if self.familiar.contains(&(name.to_owned(), from.clone())) => Acquaintance::Address,
            _ => Acquaintance::Stranger,
        }
    }
}

impl Attempts {
    fn seconds_left(&mut self, free: u32, now_second: i64) -> i64 {
        // A clock that was set back must not lengthen the wait.
        self.last_second = self.last_second.min(now_second);
        if now_second - self.last_second >= MEMORY_SECONDS {
            self.count = 0;
        }
        let Some(doublings) = self.count.checked_sub(free) else { return 0 };
        self.last_second + (FIRST_WAIT_SECONDS << doublings.min(16)).min(MAX_WAIT_SECONDS) - now_second
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: Guesser = Guesser::Address(IpAddr::V4(Ipv4Addr::LOCALHOST));

    fn elsewhere(n: u32) -> Guesser {
        Guesser::Address(Ipv4Addr::from_bits(0x0A00_0000 + n).into())
    }

    #[test]
    fn waits_double_up_to_five_minutes() {
        let mut throttle = Throttle::default();
        let admitted: Vec<_> =
            (0..1100).filter(|&second| throttle.admit("ada", &HERE, true, second).is_ok()).collect();
        assert_eq!(admitted, [0, 1, 2, 3, 4, 19, 49, 109, 229, 469, 769, 1069]);
    }

    #[test]
    fn many_addresses_get_few_guesses_and_keep_no_known_one_waiting() {
        let mut throttle = Throttle::default();
        throttle.admit("ada", &elsewhere(0), true, 0).unwrap();
        throttle.forgive("ada", &elsewhere(0));
        let admitted = (1..30_000).filter(|&n| throttle.admit("ada", &elsewhere(n), true, 0).is_ok());
        assert_eq!(admitted.count(), 50);
        for known in [HERE, elsewhere(0), Guesser::Device("d".into())] {
            assert!(throttle.admit("ada", &known, true, 0).is_ok());
        }
    }

    #[test]
    fn a_flood_of_names_is_bounded_and_frees_no_account() {
        let mut throttle = Throttle::default();
        (0..5).for_each(|_| assert!(throttle.admit("ada", &HERE, true, 0).is_ok()));
        (0..3 * MAX_COUNTS).for_each(|n| assert!(throttle.admit(&n.to_string(), &HERE, false, 0).is_ok()));
        assert!(throttle.counts.len() <= MAX_COUNTS);
        assert!(throttle.admit("ada", &HERE, true, 0).is_err());
    }

    #[test]
    fn a_clock_set_back_does_not_lengthen_the_wait() {
        let mut throttle = Throttle::default();
        (0..5).for_each(|_| assert!(throttle.admit("ada", &HERE, true, 1_000_000).is_ok()));
        assert!(throttle.admit("ada", &HERE, true, 0).is_err());
        assert!(throttle.admit("ada", &HERE, true, 15).is_ok());
    }
}
