//! Making and replacing an employee's token.

use std::time::Duration;
use std::{fs, io};

use super::employees::{lock, lock_within};
use crate::base::{EmployeeName, Refusal, refusal};
use crate::guard::{Permit, Presented};
use crate::home::{Home, PATIENCE, Settings, Tokens, durable};
use crate::people::actions::{RevealToken, RotateToken};

/// A token of the employee's. If only digests are stored, a new one joins them.
pub fn reveal(home: &Home, permit: Permit<RevealToken>) -> Result<String, Refusal> {
    let name = permit.into_action().name;
    let reveal = || {
        let _turn = lock(home)?;
        let tokens = Settings::new(home.clone()).tokens(&name)?;
        tokens.printable().map_or_else(|| issue(home, &name, &tokens), |token| Ok(token.to_owned()))
    };
    reveal().map_err(|cause| Refusal::storage(format_args!("get the token of {name}"), cause))
}

/// A new token, in place of all earlier ones. Those are void even if the disk is full or the lock is held.
pub fn rotate(home: &Home, permit: Permit<Presented<RotateToken>>) -> Result<String, Refusal> {
    let name = permit.into_action().action.name;
    let replace =
        |patience| lock_within(home, patience).and_then(|_turn| issue(home, &name, &Tokens::default()));
    if let Ok(token) = replace(Duration::ZERO) {
        return Ok(token);
    }
    match fs::remove_file(home.token_file(&name)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Refusal::storage(format_args!("replace the token of {name}"), cause))
        }
        _ => replace(PATIENCE).map_err(|cause| {
            refusal!(StorageFailed, "token-only-voided", name = name.as_str(), cause = cause.to_string())
        }),
    }
}

fn issue(home: &Home, name: &EmployeeName, kept: &Tokens) -> io::Result<String> {
    // Fails if the employee has just been removed, so that no token is left behind for its successor.
    fs::metadata(home.agent_file(name))?;
    let (token, text) = kept.with_another(name);
    durable::replace_file(&home.token_file(name), text).map(|()| token)
}
