//! What the gateway and the sandbox's own processes say to each other, on sockets that no command holds.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::runner::Runner;
use crate::shell::actions::FileOperation;
use crate::shell::confinement::Confinement;

/// The first argument of each of these processes. The second is its [`Part`], and its input is its socket.
pub(super) const SUPERVISE: &str = "--supervise";

/// The bytes that the gateway sends on a command's socket. Closing it stops the command.
pub(super) const FREEZE: u8 = b'f';
pub(super) const THAW: u8 = b't';

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Part {
    /// Makes a session's network, and answers with its namespaces and its name server's socket.
    Network,
    /// The same from inside bubblewrap, for the namespaces alone.
    Namespaces,
    /// Takes a [`Start`], and becomes the runner.
    Start,
    /// Takes [`Bounds`], and then [`Errand`]s for as long as the sandbox stands.
    Keep,
}

/// Absent only for Full access.
pub(super) type Bounds = Option<(Runner, Confinement)>;

/// It comes with the network's namespaces, if there is one.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Start {
    pub bounds: Bounds,
    /// The files by which a process joins its employee's cgroups.
    pub groups: Vec<PathBuf>,
    /// Without one, that of the process that starts it stays.
    pub umask: Option<u32>,
}

/// Each comes with a socket of its own, on which the rest is said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Errand {
    /// [`Program`]s go in, one after the other, each with a socket for its [`News`] and its three streams.
    Command,
    /// [`FileTask`]s go in, and a report comes out for each.
    Files,
    /// A new TCP socket of the sandbox's network comes out.
    Socket { ipv6: bool },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Program {
    pub arguments: Vec<String>,
    pub workdir: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// Whether it shares this process's terminal, instead of having its output captured.
    pub on_terminal: bool,
    /// What was made so that it could be mounted. To the command, it is still there to be made.
    pub made: Vec<PathBuf>,
    /// Whether its employee's own folders are full, so that files can only leave them.
    pub scratch_is_full: bool,
    pub max_processes: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileTask {
    pub path: PathBuf,
    pub operation: FileOperation,
    pub scratch_is_full: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum News {
    /// The program runs inside its sandbox.
    Started,
    /// It is about to change this path, or what lies beneath it.
    Touched(OsString),
    /// It is about to change something in this zone for the first time, or in a way that no path tells. It comes with a
    /// socket for the answer: whether its employee's labels are there.
    Entering {
        top: PathBuf,
        is_whole: bool,
    },
    Refused(RefusedChange),
    /// A file that was reported as refused has been written after all.
    Stored(RefusedChange),
    /// It comes with a socket for the answer: an error number, or none, upon which the connection comes back.
    Dialing(SocketAddr),
    /// The program has ended, and what it had started was killed.
    LeftSomeRunning,
    Ended {
        ending: Ending,
        takes_another: bool,
    },
}

/// A change to a file that the sandbox kept a command from making.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedChange {
    pub path: String,
    pub why: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    Closed,
    Hidden,
    Protected,
    /// A folder that holds something hidden or protected.
    Pinned,
    /// A folder above it could not be examined.
    Unclear,
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Ending {
    Exited {
        code: Option<i32>,
        signal: Option<i32>,
    },
    /// The sandbox stood, but the program or its working folder was not there.
    NotStarted(String),
    /// The sandbox could not be built, and nothing ran.
    NotConfined(String),
}
