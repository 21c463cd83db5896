//! A thread of the supervisor that makes every change to a file's name, and every connection, for its command.
//!
//! Mounts and Landlock can only cover paths that exist. seccomp hands these calls over whatever they name, and the
//! command never makes one itself. If the broker dies, they all fail.

mod caller;
mod drafts;
mod judge;
mod metadata;
mod naming;
mod notices;
mod opening;
mod sockets;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::stat::{Mode, umask};
use parking_lot::Mutex;

use self::caller::{Named, Waiter};
use self::judge::Broker;
use self::metadata::Alteration;
use self::notices::{Notices, Reply};
use super::desk::Desk;
use super::filters::{self, FCHMODAT2, RENAMEAT};
use super::restrict::socket_rules;
use super::runner::Runner;
use super::wire::Program;

const STAYS: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;

/// The supervisor's hold on its broker.
pub(super) struct Brokerage {
    broker: Arc<Mutex<Option<Broker>>>,
    umask: Mode,
}

impl Brokerage {
    /// From now on, brokers for the calling thread and all that it starts.
    pub(super) fn start(runner: Runner, desk: Desk, gateway: Arc<Mutex<UnixStream>>) -> io::Result<Self> {
        let this = Self { broker: Arc::default(), umask: umask(Mode::empty()) };
        // The broker starts first, or it would be waiting on itself.
        let ((hand_over, handed), shared) = (mpsc::channel::<Arc<Notices>>(), Arc::clone(&this.broker));
        std::thread::Builder::new().spawn(move || handed.recv().map(|notices| serve(&notices, &shared)))?;
        let notices = Arc::new(Notices::install(filters::brokered(runner, socket_rules().is_some())?)?);
        let (streams, made, drafts, reported, touched, entered) = Default::default();
        let (has_namespaces, scratch_is_full) = (runner == Runner::Bubblewrap, false);
        let broker = Broker {
            notices: Arc::clone(&notices),
            gateway,
            desk,
            has_namespaces,
            streams,
            made,
            scratch_is_full,
            drafts,
            reported,
            touched,
            entered,
        };
        *this.broker.lock() = Some(broker);
        hand_over.send(notices).map_err(io::Error::other).map(|()| this)
    }

    /// Forgets the last command, for `program`.
    pub(super) fn begin(&self, program: &Program, streams: &[OwnedFd; 3], gateway: Arc<Mutex<UnixStream>>) {
        let is_writable =
            |stream: &&OwnedFd| fcntl(stream, FcntlArg::F_GETFL).is_ok_and(|it| it & libc::O_ACCMODE != 0);
        let streams = streams
            .iter()
            .filter(is_writable)
            .flat_map(nix::sys::stat::fstat)
            .map(|it| (it.st_dev, it.st_ino))
            .collect();
        let (made, scratch_is_full, (drafts, reported)) =
            (program.made.clone(), program.scratch_is_full, Default::default());
        let (mut slot, touched) = (self.broker.lock(), (!program.on_terminal).then(Default::default));
        *slot = slot.take().map(|last| Broker {
            gateway,
            streams,
            made,
            scratch_is_full,
            drafts,
            reported,
            touched,
            entered: Vec::new(),
            ..last
        });
        slot.iter_mut().for_each(|broker| broker.desk.protection.forget());
        umask(self.umask);
    }

    /// Whether another command can follow: no thread is still at work for this one.
    pub(super) fn finish(&self) -> bool {
        let idle = |broker: &Broker| broker.has_namespaces && Arc::strong_count(&broker.notices) == 2;
        self.broker.try_lock().is_some_and(|slot| slot.as_ref().is_some_and(idle))
    }
}

fn serve(notices: &Notices, broker: &Mutex<Option<Broker>>) {
    loop {
        match notices.next() {
            Ok(call) => {
                let waiter = Waiter { id: call.id, thread: call.pid.cast_signed() };
                let reply = broker.lock().as_mut().map_or(Err(Errno::ENOSYS.into()), |broker| {
                    let reply = perform(broker, waiter, call.data.nr.into(), call.data.args);
                    broker.desk.end();
                    reply
                });
                notices.answer(call.id, reply);
            }
            Err(Errno::ENOENT | Errno::EINTR) => {}
            Err(_) => return,
        }
    }
}

fn perform(
    broker: &mut Broker,
    waiter: Waiter,
    call: i64,
    [a, b, c, d, e, _]: [u64; 6],
) -> io::Result<Reply> {
    let here = |name| Named(libc::AT_FDCWD as u64, name);
    match call {
        libc::SYS_openat => broker.open(waiter, Named(a, b), c, d),
        libc::SYS_write => broker.write_draft(waiter, b, c),
        libc::SYS_truncate => broker.truncate(waiter, here(a), b),
        libc::SYS_mkdirat => broker.make_folder(waiter, Named(a, b), c),
        libc::SYS_mknodat => broker.make_node(waiter, Named(a, b), c),
        libc::SYS_symlinkat => broker.make_link(waiter, a, Named(b, c)),
        libc::SYS_linkat => broker.hard_link(waiter, Named(a, b), Named(c, d), e),
        libc::SYS_unlinkat => broker.remove(waiter, Named(a, b), c),
        RENAMEAT => broker.rename(waiter, Named(a, b), Named(c, d), 0),
        libc::SYS_renameat2 => broker.rename(waiter, Named(a, b), Named(c, d), e),
        libc::SYS_fchmod => broker.alter(waiter, Named(a, 0), 0, Alteration::Mode(b)),
        libc::SYS_fchmodat => broker.alter(waiter, Named(a, b), 0, Alteration::Mode(c)),
        FCHMODAT2 => broker.alter(waiter, Named(a, b), d, Alteration::Mode(c)),
        libc::SYS_fchown => broker.alter(waiter, Named(a, 0), 0, Alteration::Owner(b, c)),
        libc::SYS_fchownat => broker.alter(waiter, Named(a, b), e, Alteration::Owner(c, d)),
        libc::SYS_utimensat => broker.alter(waiter, Named(a, b), d, Alteration::Times(c)),
        libc::SYS_setxattr => broker.alter(waiter, here(a), 0, Alteration::Attribute(b, c, d, e)),
        libc::SYS_lsetxattr => broker.alter(waiter, here(a), STAYS, Alteration::Attribute(b, c, d, e)),
        libc::SYS_fsetxattr => broker.alter(waiter, Named(a, 0), 0, Alteration::Attribute(b, c, d, e)),
        libc::SYS_removexattr => broker.alter(waiter, here(a), 0, Alteration::NoAttribute(b)),
        libc::SYS_lremovexattr => broker.alter(waiter, here(a), STAYS, Alteration::NoAttribute(b)),
        libc::SYS_fremovexattr => broker.alter(waiter, Named(a, 0), 0, Alteration::NoAttribute(b)),
        libc::SYS_bind => broker.bind(waiter, a, b, c),
        libc::SYS_socketpair => broker.pair(waiter, b, d),
        libc::SYS_listen => broker.listen(waiter, a, b),
        libc::SYS_connect => broker.connect(waiter, a, b, c),
        // A process that hid its memory from the broker could write no file. It is told that it has.
        libc::SYS_prctl => Ok(Reply::Value(0)),
        #[cfg(target_arch = "x86_64")]
        _ => match call {
            libc::SYS_open => broker.open(waiter, here(a), b, c),
            libc::SYS_creat => {
                broker.open(waiter, here(a), (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, b)
            }
            libc::SYS_mkdir => broker.make_folder(waiter, here(a), b),
            libc::SYS_mknod => broker.make_node(waiter, here(a), b),
            libc::SYS_symlink => broker.make_link(waiter, a, here(b)),
            libc::SYS_link => broker.hard_link(waiter, here(a), here(b), 0),
            libc::SYS_unlink => broker.remove(waiter, here(a), 0),
            libc::SYS_rmdir => broker.remove(waiter, here(a), libc::AT_REMOVEDIR as u64),
            libc::SYS_rename => broker.rename(waiter, here(a), here(b), 0),
            libc::SYS_chmod => broker.alter(waiter, here(a), 0, Alteration::Mode(b)),
            libc::SYS_chown => broker.alter(waiter, here(a), 0, Alteration::Owner(b, c)),
            libc::SYS_lchown => broker.alter(waiter, here(a), STAYS, Alteration::Owner(b, c)),
            _ => Err(Errno::ENOSYS.into()),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => Err(Errno::ENOSYS.into()),
    }
}
