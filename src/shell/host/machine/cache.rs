//! Keeps the last survey, so that a call pays only for a look at the settings files' stamps.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::login;
use super::settings::Stamps;
use super::survey::{Machine, survey};
use super::user::User;

/// How long a newly installed toolchain may go unnoticed.
const FRESH: Duration = Duration::from_secs(30);

/// `untrusted` is every folder that some employee's commands can write. The same `Arc` comes back while the
/// result is equal. The first call waits for the login shell.
pub fn machine(untrusted: &[PathBuf]) -> Arc<Machine> {
    static CACHE: Cache = Cache::new(FRESH);
    CACHE.get(untrusted, |untrusted| {
        let mut user = User::of_gateway();
        user.login = login::environment(&user, untrusted);
        survey(&user, untrusted)
    })
}

pub(super) struct Cache {
    kept: Mutex<Option<Kept>>,
    fresh: Duration,
}

struct Kept {
    machine: Arc<Machine>,
    untrusted: Vec<PathBuf>,
    stamps: Stamps,
    /// When the latest survey began, whether or not it has ended.
    begun: Instant,
}

impl Cache {
    pub const fn new(fresh: Duration) -> Self {
        Self { kept: Mutex::new(None), fresh }
    }

    pub fn get(
        &'static self,
        untrusted: &[PathBuf],
        survey: impl FnOnce(&[PathBuf]) -> (Machine, Stamps) + Send + 'static,
    ) -> Arc<Machine> {
        let (mut slot, begun) = (self.kept.lock(), Instant::now());
        let Some(kept) = slot.as_mut().filter(|kept| kept.untrusted == untrusted && kept.stamps.hold())
        else {
            return keep(&mut slot, untrusted.to_vec(), begun, survey(untrusted));
        };
        if begun.duration_since(kept.begun) >= self.fresh {
            kept.begun = begun;
            let untrusted = untrusted.to_vec();
            let renew = move || {
                let found = survey(&untrusted);
                let mut slot = self.kept.lock();
                if slot.as_ref().is_some_and(|kept| kept.begun == begun && kept.untrusted == untrusted) {
                    keep(&mut slot, untrusted, begun, found);
                }
            };
            std::thread::Builder::new().name("machine".to_owned()).spawn(renew).ok();
        }
        kept.machine.clone()
    }
}

fn keep(
    slot: &mut Option<Kept>,
    untrusted: Vec<PathBuf>,
    begun: Instant,
    (machine, stamps): (Machine, Stamps),
) -> Arc<Machine> {
    let same = slot.take().map(|kept| kept.machine).filter(|kept| **kept == machine);
    let machine = same.unwrap_or_else(|| Arc::new(machine));
    slot.insert(Kept { machine, untrusted, stamps, begun }).machine.clone()
}
