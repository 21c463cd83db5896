//! Keeps the logs within their room: by making a flooder wait, and by a gateway's regular pass over them.

use std::time::Duration;

use super::gate::send_log_alarm;
use super::pacing::LONGEST_WAIT;
use super::pipeline::Guard;
use crate::audit::Log;
use crate::base::{Refusal, refusal};
use crate::home::Retention;

/// With less free disk than this, allowances shrink. No row is erased for room, or filling the disk would erase the log.
const LOW_DISK_BYTES: u64 = 256 << 20;

impl Guard {
    /// Waits until `who` has the allowance for another call. The caller must hold no lock.
    pub async fn pace(&self, who: &str) -> Result<(), Refusal> {
        let wait = self.wait_for_allowance(who)?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// How long `who` should wait before its next call. A long wait is a refusal, which gets no row.
    pub fn wait_for_allowance(&self, who: &str) -> Result<Duration, Refusal> {
        let (wait, news) = self.pacing.wait_of(who, self.now());
        if let Some(spent) = news {
            self.record(who, &spent);
        }
        if wait > LONGEST_WAIT {
            return Err(refusal!(Throttled, "audit-allowance-spent", seconds = wait.as_secs() + 1));
        }
        Ok(wait)
    }

    /// Whether rows were lost early, and no operator has acknowledged it.
    pub fn logs_lost_rows(&self) -> bool {
        self.logs.is_alarmed()
    }

    /// Sends a fleet the rows that it does not have yet.
    pub fn deliver_logs(&self) -> Result<(), Refusal> {
        self.home().fleet().map_or(Ok(()), |fleet| self.courier.deliver(fleet))
    }

    /// One pass. It may take seconds, and holds nothing that a call needs.
    pub fn tend_logs(&self) -> Result<(), Refusal> {
        let (home, now, was_alarmed) = (self.home(), self.now(), self.logs.is_alarmed());
        for (who, left_out) in self.anonymous.left_out(now) {
            self.record(&who, &left_out);
        }
        let setting = self.settings.config().audit.clone().ok().filter(|_| home.has_config());
        let tended =
            if self.presence.holds_instance_lock() { self.logs.tend_files(setting, now) } else { Ok(()) };

        let shared = home.fleet().filter(|_| self.presence.holds_instance_lock()).map_or(Ok(()), |fleet| {
            self.courier.doubt();
            self.logs.tend_the_fleets(fleet, self.presence.maintains_the_stores(), setting, now)
        });
        let room = setting.unwrap_or(Retention::DEFAULT);
        let is_crowded =
            |&log: &Log| self.logs.read(log).is_ok_and(|it| room.is_crowded_by(it.closed_bytes()));
        let is_disk_low = home.free_bytes().is_ok_and(|free| free < LOW_DISK_BYTES);
        self.pacing.fit(room.max_bytes, is_disk_low || Log::ALL.iter().any(is_crowded));

        let reported = self.logs.report_overflow(now);
        if !was_alarmed && self.logs.is_alarmed() {
            send_log_alarm(self);
        }
        reported.and(tended).map_err(|error| Refusal::storage("tend the logs", error)).and(shared)
    }
}
