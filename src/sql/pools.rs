//! The connections to a fleet's database. While it does not answer, one caller at a time finds out whether it does
//! again, and the others are refused at once.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use parking_lot::Mutex;
use strum::{EnumIter, IntoEnumIterator};
use tokio::runtime::Runtime;

use super::address;
use super::error::{refusal_for, silent};
use crate::base::{Code, Refusal, refusal, stepping_aside};

/// For what waits for no lock.
pub(super) const PROMPTLY: Duration = Duration::from_secs(3);
const FOR_A_CONNECTION: Duration = Duration::from_secs(15);

/// Each has a pool of its own. Whoever holds a connection takes another only from a later lane, so no two wait for
/// each other.
#[derive(Clone, Copy, EnumIter)]
pub enum Lane {
    /// Held for as long as a gateway maintains the fleet.
    Maintainer,
    Workspace,
    /// An owner's count of workspaces, and the inbox.
    Rare,
    Documents,
    /// One statement, or a transaction in which nothing is decided.
    Brief,
    /// What waits for no lock of a call's: the settings' version, the logs, a commit's outcome.
    Prompt,
}

pub struct Postgres {
    /// Its one thread moves the bytes. Callers wait on their own, which may belong to any runtime or none.
    pub(super) runtime: &'static Runtime,
    pools: Vec<Pool>,
    trouble: Mutex<Option<Refusal>>,
    probing: Mutex<()>,
    forsaken: OnceLock<Refusal>,
}

impl Postgres {
    /// Connects at the first need.
    pub fn at(url: &str) -> Result<Arc<Self>, Refusal> {
        let (config, tls) = address::parse(url)?;
        let failed = |cause: &dyn std::fmt::Display| Refusal::storage("prepare for the database", cause);
        let pool = |lane| {
            let size = match lane {
                Lane::Maintainer | Lane::Documents => 1,
                Lane::Rare => 2,
                Lane::Brief | Lane::Prompt => 4,
                Lane::Workspace => 8,
            };
            Pool::builder(Manager::new(config.clone(), tls.clone())).max_size(size).build()
        };
        let pools = Lane::iter().map(pool).collect::<Result<_, _>>().map_err(|cause| failed(&cause))?;
        static RUNTIME: std::sync::LazyLock<std::io::Result<Runtime>> = std::sync::LazyLock::new(|| {
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .thread_name("database")
                .enable_all()
                .build()
        });
        let runtime = RUNTIME.as_ref().map_err(|cause| failed(cause))?;
        Ok(Arc::new(Self {
            runtime,
            pools,
            trouble: Mutex::default(),
            probing: Mutex::default(),
            forsaken: OnceLock::new(),
        }))
    }

    pub(super) fn client(&self, lane: Lane) -> Result<Object, Refusal> {
        self.forsaken.get().cloned().map_or(Ok(()), Err)?;
        if self.trouble.lock().is_some() {
            let turn = self.probing.try_lock_for(Duration::from_millis(50));
            let trouble = self.trouble.lock().clone();
            if let Some(trouble) = trouble {
                turn.as_ref().ok_or(trouble)?;
                let client = self.take(Lane::Prompt, PROMPTLY)?;
                if !matches!(self.wait(PROMPTLY, client.batch_execute("SELECT")), Some(Ok(()))) {
                    drop(Object::take(client));
                    return Err(silent());
                }
                *self.trouble.lock() = None;
            }
        }
        self.take(lane, if matches!(lane, Lane::Prompt) { PROMPTLY } else { FOR_A_CONNECTION })
    }

    fn take(&self, lane: Lane, patience: Duration) -> Result<Object, Refusal> {
        match self.wait(patience, self.pools[lane as usize].get()) {
            Some(Ok(client)) => Ok(client),
            Some(Err(PoolError::Backend(error))) => {
                Err(self.noting(Refusal { code: Code::DatabaseUnavailable, ..refusal_for(&error) }))
            }
            None if !matches!(lane, Lane::Prompt) => Err(refusal!(Busy, "fleet-no-connection")),
            _ => Err(self.noting(silent())),
        }
    }

    /// From now on nothing more is sent, and every caller is told `why`.
    pub fn forsake(&self, why: &Refusal) {
        self.forsaken.get_or_init(|| why.clone());
    }

    /// `None` after `patience`.
    pub(super) fn wait<T>(&self, patience: Duration, work: impl Future<Output = T>) -> Option<T> {
        const BRIEF: Duration = Duration::from_millis(10);
        let mut work = std::pin::pin!(work);
        let mut within = |time| {
            let _inside = self.runtime.enter();
            // On a worker of another runtime, a spent budget would never be filled again.
            futures_executor::block_on(tokio::task::coop::unconstrained(tokio::time::timeout(
                time, &mut work,
            )))
            .ok()
        };
        within(patience.min(BRIEF)).or_else(|| stepping_aside(|| within(patience.saturating_sub(BRIEF))))
    }

    /// If one connection has lost the database, the idle ones have too.
    pub(super) fn noting(&self, refusal: Refusal) -> Refusal {
        if refusal.code == Code::DatabaseUnavailable {
            *self.trouble.lock() = Some(refusal.clone());
            self.pools.iter().for_each(|pool| drop(pool.retain(|_, _| false)));
        }
        refusal
    }
}
