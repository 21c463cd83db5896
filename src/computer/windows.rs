//! Which of an employee's clients use its one computer session, so that each can be told of the others.

use std::sync::Weak;

use crate::guard::Caller;

/// The clients that asked for the session, each with its name.
#[derive(Default)]
pub struct Windows(Vec<(Weak<String>, String)>);

impl Windows {
    /// Those that have gone are remembered only until the next one comes.
    pub fn add(&mut self, caller: &Caller) {
        let Some(name) = caller.window.upgrade() else { return };
        self.0.retain(|(window, _)| window.strong_count() > 0 && !window.ptr_eq(&caller.window));
        self.0.push((caller.window.clone(), name.to_string()));
    }

    /// The names of the others that are still connected, if there are any.
    pub fn beside(&self, caller: &Caller) -> Option<String> {
        let others =
            self.0.iter().filter(|(window, _)| window.strong_count() > 0 && !window.ptr_eq(&caller.window));
        let names: Vec<&str> = others.map(|(_, name)| name.as_str()).collect();
        (!names.is_empty()).then(|| names.join(" and "))
    }

    /// What a caller that cannot have the session it asked for should know and do.
    pub fn advice(&self, caller: &Caller, idle_seconds: i64) -> String {
        if let Some(others) = self.beside(caller) {
            return format!(
                "Another client of yours uses it, last {idle_seconds} s ago: {others}. Leave it running. You can work \
                 in it too, or wait, or ask the user for an employee of your own."
            );
        }
        let gone = self.0.last().filter(|(window, _)| window.strong_count() == 0);
        let gone =
            gone.map(|(_, name)| format!("{name} used it {idle_seconds} s ago, and has disconnected. "));
        format!("{}Go on with it, or call computer_session_stop first.", gone.unwrap_or_default())
    }
}
