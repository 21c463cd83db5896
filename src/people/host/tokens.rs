//! Making and replacing an employee's token.

use std::io;
use std::time::Duration;

use super::employees::{lock, lock_within};
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::{Operator, Permit, Presented, Surface};
use crate::home::{Alteration, Home, PATIENCE, Settings, Tokens, durable};
use crate::people::actions::{RevealToken, RotateToken};

/// A token of the employee's. If only digests are stored, a new one joins them.
pub fn reveal(home: &Home, permit: Permit<RevealToken>) -> Result<String, Refusal> {
    let RevealToken { operator, name } = permit.into_action();
    let failed = |cause| Refusal::storage(format_args!("get the token of {name}"), cause);
    let _turn = lock(home).map_err(failed)?;
    let token = home.alter(|files| {
        let tokens = Settings::new(home.clone()).tokens(&name).map_err(failed)?;
        tokens
            .printable()
            .map_or_else(|| issue(home, files, &name, &tokens), |token| Ok(token.to_owned()))
            .map_err(failed)
    })?;
    leave_for_the_bridge(home, &operator, &name, &token);
    Ok(token)
}

/// A new token, in place of all earlier ones. Those are void even if the disk is full or the lock is held.
pub fn rotate(home: &Home, permit: Permit<Presented<RotateToken>>) -> Result<String, Refusal> {
    let RotateToken { operator, name, .. } = permit.into_action().action;
    let failed = |cause| Refusal::storage(format_args!("replace the token of {name}"), cause);
    let token = home.alter(|files| {
        let replace = |patience| {
            lock_within(home, patience).and_then(|_turn| issue(home, files, &name, &Tokens::default()))
        };
        replace(Duration::ZERO).or_else(|_| {
            files.remove(&home.token_file(&name)).map_err(failed)?;
            replace(PATIENCE).map_err(|cause| match home.fleet() {
                Some(_) => failed(cause),
                None => refusal!(
                    StorageFailed,
                    "token-only-voided",
                    name = name.as_str(),
                    cause = cause.to_string()
                ),
            })
        })
    })?;
    leave_for_the_bridge(home, &operator, &name, &token);
    Ok(token)
}

fn issue(home: &Home, files: &Alteration, name: &EmployeeName, kept: &Tokens) -> io::Result<String> {
    // Fails if the employee has just been removed, so that no token is left behind for its successor.
    home.has(&home.agent_file(name))?.then_some(()).ok_or(io::ErrorKind::NotFound)?;
    let (token, text) = kept.with_another(name);
    files.replace(&home.token_file(name), text).map(|()| token)
}

/// A client's bridge must not be given the database's password, so it finds its token in the home. No gateway of a
/// fleet goes by that copy.
fn leave_for_the_bridge(home: &Home, operator: &Operator, name: &EmployeeName, token: &str) {
    if home.fleet().is_some()
        && operator.surface == Surface::Terminal
        && let Err(cause) = durable::replace_file(&home.token_file(name), format!("{token}\n"))
    {
        tracing::warn!("bridges on this machine will not find the token: {cause}");
    }
}
