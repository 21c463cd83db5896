//! Who there is: the employees and their teams, the dashboard's accounts, and which of them a credential stands for.

mod accounts;
mod actions;
mod employees;
mod host;
mod identity;
mod lists;
mod passwords;
mod roster;
mod sign_in;
mod sign_ins;
mod throttle;
mod tokens;

use std::sync::Arc;

use parking_lot::Mutex;

pub use actions::{NewEmployees, SettingsEdit, WhoseFile};
pub use employees::Staff;
pub use host::EmployeeRow;
pub use identity::Identity;
pub use lists::List;
pub use sign_in::Entered;
pub use sign_ins::SIGN_IN_SECONDS;

use self::passwords::Passwords;
use self::throttle::Throttle;
use crate::base::Refusal;
use crate::guard::{Gate, Guard};
use crate::home::Home;
use crate::shell::Shells;

pub struct People {
    guard: Arc<Guard>,
    gate: Arc<Gate>,
    shells: Arc<Shells>,
    passwords: Passwords,
    throttle: Mutex<Throttle>,
    sign_ins: host::sign_ins::SignInStore,
    /// The digest of the token in the first Admin's link.
    link: Mutex<Option<String>>,
}

impl People {
    /// Creates nothing in the home.
    pub fn open(guard: Arc<Guard>, gate: Arc<Gate>, shells: Arc<Shells>) -> Result<Self, Refusal> {
        host::accounts::refuse_newer(guard.home())?;
        let ((passwords, throttle, link), sign_ins) =
            (Default::default(), host::sign_ins::SignInStore::of(guard.home()));
        Ok(Self { guard, gate, shells, passwords, throttle, sign_ins, link })
    }

    /// Fails if the accounts cannot be read.
    pub fn admin_exists(home: &Home) -> Result<bool, Refusal> {
        Ok(host::accounts::read(home)?.admins() > 0)
    }
}
