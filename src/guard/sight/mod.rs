//! Which entries of a list or a log an operator is shown. Cedar is asked once for each set of teams.
//!
//! It only takes entries away from what a permit has opened, so it makes no permit and no row.

mod actions;

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;

pub use actions::Whose;

use self::actions::Oversee;
use super::operators::Operator;
use super::pipeline::Guard;
use crate::base::TeamName;

pub struct Sight<'a> {
    guard: &'a Guard,
    operator: Operator,
    is_whole: bool,
    answers: RefCell<HashMap<Vec<String>, bool>>,
}

impl Guard {
    pub fn sight(&self, operator: &Operator) -> Sight<'_> {
        let is_whole = self.would_allow(&Oversee { operator, teams: &[] });
        Sight { guard: self, operator: operator.clone(), is_whole, answers: RefCell::default() }
    }
}

impl Sight<'_> {
    /// Whether it takes in what is of no team, and so everything.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// For what is of an employee in `teams`.
    pub fn covers_teams(&self, teams: &[String]) -> bool {
        let ask = || self.guard.would_allow(&Oversee { operator: &self.operator, teams });
        self.is_whole || *self.answers.borrow_mut().entry(teams.to_vec()).or_insert_with(ask)
    }

    pub fn covers_any(&self, teams: &[TeamName]) -> bool {
        self.is_whole || self.covers_teams(&teams.iter().map(TeamName::to_string).collect::<Vec<_>>())
    }

    /// For what is of the employee that has this name now.
    pub fn covers(&self, employee: &str) -> bool {
        self.is_whole || self.covers_any(&self.guard.settings.teams_of(employee))
    }

    /// For what is of whoever had this name then.
    pub fn covered(&self, employee: &str, at: Timestamp) -> bool {
        let removed_at_ms = || self.guard.settings.removed_at_ms(&employee.parse().ok()?).ok();
        // The trash keeps whole seconds.
        self.is_whole
            || (self.covers(employee) && removed_at_ms().is_some_and(|ms| ms + 1000 <= at.as_millisecond()))
    }
}
