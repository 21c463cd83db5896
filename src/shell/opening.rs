//! Finds a seat its session: the one that it names or has had, else one that it may take up, else a fresh one.

use std::sync::Arc;

use super::Shells;
use super::actions::{OpenShell, Opening, TakeUp};
use super::facts::preset_from_environment;
use super::host::quota::Allotment;
use super::host::sessions::Hold;
use super::host::{is_folder, sessions};
use super::live::Live;
use super::seat::{Origin, Seat};
use super::session::ShellSession;
use super::setting::Setting;
use crate::base::{Code, Refusal, ShellSessionId};
use crate::guard::{Caller, TokenFacts};
use crate::home::Preset;
use crate::sessions::no_such_session;

impl Shells {
    /// `had` is the session that the seat was in until that was closed.
    pub(super) fn open_for(
        &self,
        seat: &Seat,
        had: Option<&ShellSessionId>,
        caller: &Caller,
    ) -> Result<Arc<Live>, Refusal> {
        let (id, must_exist) = seat.session_id(&caller.employee)?;
        let id = had.cloned().unwrap_or(id);
        let (session, opening) = match self.stored(&id)? {
            Some(session) => (session, Opening::Resumed),
            None if must_exist => {
                (ShellSession { stopped: true, ..self.fresh_session(seat, caller, id)? }, Opening::Resumed)
            }
            None => (self.fresh_session(seat, caller, id)?, Opening::Fresh),
        };
        let (setting, is_fresh) = (self.setting(caller, session.clone())?, matches!(opening, Opening::Fresh));
        let has_root = is_folder(&session.root);
        // A `run` hands out a token for a session that is its own.
        if is_fresh
            && has_root
            && seat.run_token.is_none()
            && let Some(live) = self.take_up(seat, &setting)?
        {
            return Ok(live);
        }
        let permit = self.guard.authorize(OpenShell { setting, opening })?;
        if is_fresh {
            if !has_root {
                let root = session.root.display();
                let message =
                    format!("The root {root} is not a folder. Make it, or name another with `--root`.");
                return Err(Refusal::new(Code::InvalidPath, message));
            }
            self.log_preset(&session, "session start")?;
            self.forget_unused();
        }
        let setting = permit.action().setting.clone();
        let hold = sessions::open(self.guard.home(), permit)?.ok_or_else(no_such_session)?;
        Ok(self.enter(seat, session, hold, &setting))
    }

    /// The latest session that Cedar lets the seat have in place of the `fresh` one. The others are not worth a row in
    /// the logs.
    fn take_up(&self, seat: &Seat, fresh: &Setting) -> Result<Option<Arc<Live>>, Refusal> {
        let (home, now, Origin { key, .. }) = (self.guard.home(), fresh.call.now, &seat.origin);
        let is_alike =
            |it: &ShellSession| it.employee == fresh.session.employee && it.root == fresh.session.root;
        for (last_used, id) in sessions::noted(home, now) {
            let Some(left) = self.stored(&id).ok().flatten().filter(is_alike) else { continue };
            let facts = TakeUp {
                held: sessions::has_client(home, &id),
                last_used,
                token: TokenFacts::of(
                    &self.guard.settings,
                    &left.employee,
                    left.token_id.as_deref().unwrap_or("unknown"),
                ),
                fresh: Box::new(fresh.session.clone()),
            };
            let session = ShellSession {
                preset: left.chosen.into_iter().fold(fresh.session.preset, Preset::min),
                taken_up: left.taken_up + 1,
                taken_by: key.as_ref().map(|key| ShellSessionId::for_key(&left.employee, key)),
                ..left.clone()
            };
            let setting = Setting { session: session.clone(), ..fresh.clone() };
            let action = OpenShell { setting, opening: Opening::TakenUp(facts) };
            if !self.guard.would_allow(&action) {
                continue;
            }
            let permit = self.guard.authorize(action)?;
            if session.preset != left.preset {
                self.log_preset(&session, "take-up")?;
            }
            if let Some(hold) = sessions::open(home, permit)? {
                return Ok(Some(self.enter(seat, session, hold, fresh)));
            }
        }
        Ok(None)
    }

    fn enter(&self, seat: &Seat, session: ShellSession, hold: Hold, setting: &Setting) -> Arc<Live> {
        let (quota, checkpoints) =
            (self.quota(setting), self.shelf.of(&setting.call.employee, &session.root));
        let mut open = self.live.lock();
        open.retain(|_, live| !live.has_ended());
        let live = open.entry(session.id.clone()).or_insert_with(|| {
            let live = Live::new(session, quota, checkpoints);
            self.network.offer(live.employee.clone(), Arc::downgrade(&live.sandboxes) as _);
            Arc::new(live)
        });
        live.attendance.lock().enter(seat.id.clone(), hold);
        Arc::clone(live)
    }

    pub(super) fn quota(&self, Setting { scratch, limits, .. }: &Setting) -> Arc<Allotment> {
        let mut quotas = self.quotas.lock();
        quotas.retain(|_, quota| quota.strong_count() > 0);
        let shared = quotas.get(scratch).and_then(std::sync::Weak::upgrade);
        let quota = shared.unwrap_or_else(|| Arc::new(Allotment::new(scratch.clone(), limits)));
        quotas.insert(scratch.clone(), Arc::downgrade(&quota));
        quota
    }

    fn fresh_session(
        &self,
        seat: &Seat,
        Caller { employee, token_id, .. }: &Caller,
        id: ShellSessionId,
    ) -> Result<ShellSession, Refusal> {
        let preset = match preset_from_environment()? {
            // Cedar gives `run` no more than this, and its environment is anybody's, so that can only narrow it.
            named if seat.run_token.is_some() => {
                self.stored_preset()?.min(named.unwrap_or(Preset::WorkspaceWrite)).min(Preset::WorkspaceWrite)
            }
            Some(named) => named,
            None => self.stored_preset()?,
        };
        let root = self.choose_root(employee, seat.origin.root.as_deref(), seat.origin.cwd.as_deref())?;
        Ok(ShellSession {
            id,
            employee: employee.clone(),
            preset: self.guard.settings.restraints(employee).narrow(preset.min(self.max_preset(employee))),
            started_at: self.guard.now(),
            paused: false,
            stopped: false,
            run_token: seat.run_token.clone(),
            program: seat.origin.program.clone(),
            token_id: token_id.clone(),
            chosen: None,
            taken_up: 0,
            taken_by: None,
            root,
        })
    }
}
