//! The shell, through the real binary. What the kernel enforces is tested under both Linux runners, as
//! whoever runs the tests and, if that is root, as an ordinary user too.
#![cfg(target_os = "linux")]

/// Makes four tests of each function that takes a [`rig::Rig`].
macro_rules! under_every_runner {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::shell::rig::{Rig, Runner, User};

            #[test]
            #[ignore = "needs bubblewrap"]
            fn bubblewrap() {
                super::$test(Rig::with(Runner::Bubblewrap, User::Current));
            }

            #[test]
            #[ignore = "needs bubblewrap"]
            fn bubblewrap_as_an_ordinary_user() {
                super::$test(Rig::with(Runner::Bubblewrap, User::Ordinary));
            }

            #[test]
            #[ignore = "needs Landlock"]
            fn landlock() {
                super::$test(Rig::with(Runner::Landlock, User::Current));
            }

            #[test]
            #[ignore = "needs Landlock"]
            fn landlock_as_an_ordinary_user() {
                super::$test(Rig::with(Runner::Landlock, User::Ordinary));
            }
        }
    )*};
}

pub(crate) use under_every_runner;

mod asking_the_client;
mod checkpoint_bounds;
mod checkpoint_kills;
mod checkpoints;
mod commands;
mod confinement;
mod departures;
mod escalation;
mod exchange;
mod file_kinds;
mod files;
mod freezing;
mod grants;
mod limits;
mod long_calls;
mod network;
mod presets;
mod protected;
mod results;
pub mod rig;
mod runners;
mod taking_up;
mod terminal;
mod tokens;
mod unattended;
mod view;
mod working_day;
