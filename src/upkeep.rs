//! A serving gateway's life: announcing itself, its timers, and shutting down.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crate::base::{EmployeeName, Refusal, ShellSessionId, blocking};
use crate::clearing::Clearing;
use crate::computer::Computers;
use crate::guard::{Gate, Guard, LiveSessions};
use crate::home::fleet::Membership;
use crate::home::{Threat, running_gateways};
use crate::servers::Servers;
use crate::sessions::{RENEW_SECONDS, SessionKind, Sessions};
use crate::shell::{COMMAND_BEAT, Shells};
use crate::workspaces::Workspaces;

const PASS_EVERY: Duration = Duration::from_secs(600);
/// For the rows of changes that no call has met.
const LOOK_AT_SETTINGS_EVERY: Duration = Duration::from_secs(2);
/// RED and a suspension end sessions within a second, most of which is left for the ending.
const EMERGENCIES_EVERY: Duration = Duration::from_millis(200);
const CHECKPOINT_EVERY: Duration = Duration::from_secs(2);
const LEFT_SHELLS_EVERY: Duration = Duration::from_secs(2);
const DIGESTS_EVERY: Duration = Duration::from_secs(3);
const LABELS_EVERY: Duration = Duration::from_secs(5);
/// In a fleet. With this and the time that a call trusts its last look, a brake from anywhere binds within a second.
const FOLLOW_EVERY: Duration = Duration::from_millis(250);
const LOGS_EVERY: Duration = Duration::from_secs(5);

pub struct Upkeep {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    workspaces: Arc<Workspaces>,
    computers: Arc<Computers>,
    shells: Arc<Shells>,
    servers: Arc<Servers>,
    sessions: Arc<Sessions>,
    clearing: Arc<Clearing>,
    /// The version of a fleet's documents that the sessions were last held against.
    followed: AtomicI64,
}

impl Upkeep {
    #[expect(clippy::too_many_arguments, reason = "it looks after every feature")]
    pub fn new(
        guard: Arc<Guard>,
        gate: Arc<Gate>,
        workspaces: Arc<Workspaces>,
        computers: Arc<Computers>,
        shells: Arc<Shells>,
        servers: Arc<Servers>,
        sessions: Arc<Sessions>,
        clearing: Arc<Clearing>,
    ) -> Self {
        Self {
            guard,
            gate,
            workspaces,
            computers,
            shells,
            servers,
            sessions,
            clearing,
            followed: AtomicI64::new(-1),
        }
    }

    /// Makes this process a gateway that clients can find at `url` and that can hold leases.
    pub fn announce(&self, url: &str) -> Result<(), Refusal> {
        let home = self.guard.home();
        let failed = |error| Refusal::storage(format!("register in {}", home.root().display()), error);
        self.guard.presence.announce(home, url, self.guard.now()).map_err(failed)?;
        if let Some(fleet) = home.fleet() {
            Membership::of(home.root())?
                .map_or_else(|| Membership::new(fleet.id.clone()).store(home.root()), |_| Ok(()))?;
            self.guard.presence.beat()?;
        }
        home.changes.listen();
        self.guard.begin_logging_settings();
        Ok(())
    }

    /// Runs the timers, for ever. They are separate so that a slow pass cannot cost a session its lease.
    pub async fn maintain(self: Arc<Self>) {
        let passes = async {
            loop {
                let this = Arc::clone(&self);
                let _ = blocking(move || this.reconcile())
                    .await
                    .inspect_err(|refusal| tracing::error!("{refusal}"));
                self.computers.sweep_containers().await;
                tokio::time::sleep(PASS_EVERY).await;
            }
        };
        // A registry that cannot be used is reported by the passes.
        let checkpoints = self.every(CHECKPOINT_EVERY, |this| drop(this.workspaces.checkpoint_if_idle()));
        let logs = async {
            let mut reported = Ok(());
            loop {
                let guard = Arc::clone(&self.guard);
                let tended = blocking(move || guard.tend_logs()).await;
                if tended != reported {
                    reported = tended.inspect_err(|refusal| tracing::error!("{refusal}"));
                }
                tokio::time::sleep(LOGS_EVERY).await;
            }
        };
        let renewals = async {
            loop {
                tokio::time::sleep(Duration::from_secs(RENEW_SECONDS.unsigned_abs())).await;
                self.computers.tend_sessions().await;
            }
        };
        let emergencies = self.every(EMERGENCIES_EVERY, Self::tend_emergencies);
        let changes = self.every(LOOK_AT_SETTINGS_EVERY, |this| {
            this.guard.settings.read_all();
            this.guard.log_changed_settings();
        });
        let tokens = async {
            loop {
                tokio::time::sleep(Duration::from_millis(500)).await;
                self.computers.tend_sessions_of_old_tokens().await;
                self.computers.close_all_cleared_pages().await;
            }
        };
        let left = self.every(LEFT_SHELLS_EVERY, |this| this.shells.tend_left_sessions());
        let digests = self.every(DIGESTS_EVERY, |this| {
            let _ = this.gate.send_digest().inspect_err(|refusal| tracing::warn!("{refusal}"));
        });
        let beats = self.every(COMMAND_BEAT, |this| this.shells.note_running_commands());
        let labels = self.every(LABELS_EVERY, |this| {
            let _ = this.guard.end_commands_late();
            if this.guard.presence.maintains_the_stores() {
                let _ = this.clearing.expire().inspect_err(|refusal| tracing::warn!("{refusal}"));
            }
        });
        tokio::join!(
            self.follow_the_fleet(),
            labels,
            beats,
            digests,
            passes,
            logs,
            checkpoints,
            renewals,
            emergencies,
            changes,
            tokens,
            left
        );
    }

    /// What these cannot do while the database is away, they do at their next turn. Only the first of them tells of it.
    async fn follow_the_fleet(self: &Arc<Self>) {
        let Some(fleet) = self.guard.home().fleet() else { return };
        let documents = async {
            let mut reported = Ok(());
            loop {
                tokio::time::sleep(FOLLOW_EVERY).await;
                let this = Arc::clone(self);
                let followed = blocking(move || this.follow()).await;
                match (&reported, &followed) {
                    (Ok(()), Err(refusal)) => tracing::error!("{refusal}"),
                    (Err(_), Ok(())) => tracing::info!("The database answers again."),
                    _ => {}
                }
                reported = followed;
            }
        };
        let silence = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                if fleet.has_been_silent_too_long() {
                    let computers = Arc::clone(&self.computers);
                    let _ = tokio::task::spawn_blocking(move || computers.end_sessions_cut_off()).await;
                }
            }
        };
        tokio::join!(
            documents,
            silence,
            self.every(FOLLOW_EVERY, |this| drop(this.sessions.keep_the_roll())),
            self.every(FOLLOW_EVERY, |this| drop(this.guard.deliver_logs())),
            self.every(2 * FOLLOW_EVERY, |this| drop(this.workspaces.tend_copies())),
            self.every(Duration::from_secs(1), |this| drop(this.guard.presence.beat())),
        );
    }

    fn follow(&self) -> Result<(), Refusal> {
        let Some(fleet) = self.guard.home().fleet() else { return Ok(()) };
        let version = fleet.catch_up().map(|()| fleet.version())?;
        let have_changed = version != self.followed.load(Ordering::Relaxed);
        have_changed.then(|| self.tend_emergencies());
        self.computers
            .tend_sessions_in_doubt(have_changed)
            .map(|()| self.followed.store(version, Ordering::Relaxed))
    }

    async fn every(self: &Arc<Self>, pause: Duration, chore: fn(&Self)) {
        loop {
            tokio::time::sleep(pause).await;
            let this = Arc::clone(self);
            let _ = tokio::task::spawn_blocking(move || chore(&this)).await;
        }
    }

    /// This only chooses when to ask; what RED or a suspension ends is for the policies to say.
    fn tend_emergencies(&self) {
        let settings = &self.guard.settings;
        let is_red = settings.threat() == Threat::Red;
        let is_due = |employee: &EmployeeName| is_red || settings.restraints(employee).suspended;
        self.shells.tend_where(&is_due);
        self.computers.tend_where(&is_due);
    }

    /// One pass over the checkpoints, the registry, the inbox and the grants. A second gateway takes over here once the first has gone.
    pub fn reconcile(&self) -> Result<(), Refusal> {
        let presence = &self.guard.presence;
        presence.try_instance_lock().map_err(|error| Refusal::storage("take the instance lock", error))?;
        // `one-gateway-maintains` would refuse each chore; not asking keeps those refusals out of the logs.
        if !presence.holds_instance_lock() {
            return Ok(());
        }
        self.shells.forget_checkpoints();
        if let Some(fleet) = self.guard.home().fleet() {
            self.workspaces.clear_away_copies();
            self.guard.end_dead_commands()?;
            presence.beat()?;
            if !presence.maintains_the_stores() {
                return Ok(());
            }
            fleet.tidy()?;
        }
        self.workspaces.tidy_all()?;
        self.gate.tidy()?;
        self.gate.discard_ended_grants()
    }

    /// Ends every session, which releases its lease, and leaves the home.
    pub async fn shutdown(&self) {
        self.servers.end_all();
        tokio::join!(
            self.computers.end_all_sessions("The gateway was shut down."),
            self.shells.end_all_sessions()
        );
        self.guard.settings.brakes.abandon();
        let _ = self.workspaces.close().inspect_err(|refusal| tracing::warn!("{refusal}"));
        let _ = self.guard.deliver_logs();
        self.guard.presence.withdraw();
    }
}

impl LiveSessions for Upkeep {
    fn computer_session_of(&self, employee: &EmployeeName) -> Option<String> {
        self.computers.session_id_of(employee)
    }

    /// A shell session can be resumed until it is stopped, its `run` is over, or a new connection takes it up. A
    /// computer session is known only to the gateway that runs it.
    fn has_ended(&self, session: &str) -> bool {
        // In a fleet it may be another machine's, so a grant for it lasts its day.
        let is_all_here = self.guard.home().fleet().is_none();
        let is_unknown_to = |kind: &dyn SessionKind| matches!(kind.find(session), Ok(None));
        match session.split_once('+').map_or(session, |(id, _)| id).parse::<ShellSessionId>() {
            Ok(id) => self.shells.stored(&id).is_ok_and(|stored| {
                stored.map_or(is_all_here, |it| {
                    it.stopped
                        || it.tenure() != session
                        || (it.run_token.is_some() && is_unknown_to(&*self.shells))
                })
            }),
            Err(_) => {
                let is_this = |pid| pid == std::process::id();
                is_all_here
                    && is_unknown_to(&*self.computers)
                    && running_gateways(self.guard.home()).iter().all(|it| is_this(it.pid))
            }
        }
    }
}
