//! This process's connections, which are decided again as soon as their employee has a new label.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::base::EmployeeName;

pub trait Reviewed: Send + Sync {
    fn review(&self);
}

#[derive(Default)]
pub struct Reviewers(Mutex<Vec<(EmployeeName, Weak<dyn Reviewed>)>>);

impl Reviewers {
    pub fn add(&self, employee: EmployeeName, reviewed: Weak<dyn Reviewed>) {
        let mut all = self.0.lock();
        all.retain(|(_, it)| it.strong_count() > 0);
        all.push((employee, reviewed));
    }

    pub fn tell(&self, employee: &str) {
        let own = |(name, it): &(EmployeeName, Weak<dyn Reviewed>)| {
            it.upgrade().filter(|_| name.as_str() == employee)
        };
        let all = self.0.lock().clone();
        all.iter().filter_map(own).for_each(|it: Arc<dyn Reviewed>| it.review());
    }
}
