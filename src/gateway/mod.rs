//! The use cases. Each gathers facts, puts its action through [`pipeline`], and hands the permit to the host.
//! The server and the terminal commands open the same [`Gateway`].

pub mod accounts;
pub mod activity;
pub mod backup;
pub mod browser;
mod first_run;
pub mod gate;
pub mod hook;
mod maintenance;
pub mod metrics;
pub mod operator;
pub mod pipeline;
pub mod policies;
mod refusal_log;
pub mod sessions;
pub mod shell;
mod site_policies;
pub mod workspaces;

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use crate::audit::Logs;
use crate::config::{Home, Settings};
use crate::domain::{Clock, Code, Faults, Refusal, SystemClock};
use crate::host::{Instance, Store, formats};

/// Turns a host's name into its addresses. It may block.
pub type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// What tests inject. The default is the real world.
#[derive(Clone)]
pub struct Options {
    pub clock: Arc<dyn Clock>,
    pub resolver: Resolver,
    pub faults: Faults,
}

impl Default for Options {
    fn default() -> Self {
        let resolver = |name: &str| {
            Ok(std::net::ToSocketAddrs::to_socket_addrs(&(name, 0))?.map(|at| at.ip()).collect())
        };
        Self { clock: Arc::new(SystemClock), resolver: Arc::new(resolver), faults: Faults::default() }
    }
}

pub struct Gateway {
    options: Options,
    settings: Arc<Settings>,
    site_policies: site_policies::SitePolicies,
    pub audit: Logs,
    refusal_log: refusal_log::RefusalLog,
    store: Store,
    /// Set once this process serves; a terminal command never does.
    instance: OnceLock<Instance>,
    sessions: sessions::Sessions,
    browsers: browser::Browsers,
    shells: shell::Shells,
    gate: gate::Gate,
    accounts: accounts::Accounts,
    pub metrics: metrics::Metrics,
}

impl Gateway {
    /// Creates nothing in the home.
    pub fn open(home: Home, options: Options) -> Result<Arc<Self>, Refusal> {
        let settings = Arc::new(Settings::new(home));
        let audit = Logs::new(settings.home().root());
        audit.check_versions().map_err(|error| Refusal::storage("open the logs", error))?;
        formats::refuse_newer(settings.home())?;
        Ok(Arc::new(Self {
            site_policies: site_policies::SitePolicies::new()?,
            audit,
            refusal_log: refusal_log::RefusalLog::default(),
            store: Store::new(settings.clone(), options.clock.clone(), options.faults.clone()),
            instance: OnceLock::new(),
            sessions: sessions::Sessions::default(),
            browsers: browser::Browsers::default(),
            shells: shell::Shells::default(),
            gate: gate::Gate::default(),
            accounts: accounts::Accounts::default(),
            metrics: metrics::Metrics::default(),
            settings,
            options,
        }))
    }

    pub fn home(&self) -> &Home {
        self.settings.home()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn now(&self) -> Timestamp {
        self.options.clock.now()
    }

    /// Runs a use case that blocks on files or the registry, from async code.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let gateway = self.clone();
        tokio::task::spawn_blocking(move || work(&gateway)).await.map_err(|error| {
            Refusal::new(Code::Internal, format!("The gateway failed inside: {error}. Try again."))
        })?
    }
}
