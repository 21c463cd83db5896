//! Debian's PostgreSQL, started by the tests themselves. A server never outlives its value, or the test process.

use std::cell::Cell;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use nix::unistd::{Uid, User};

use super::{finish, wait_until};

thread_local! {
    static ON_POSTGRES: Cell<bool> = const { Cell::new(false) };
}

/// Runs `test` so that each home that it makes is a fleet's.
pub fn on_postgres(test: impl FnOnce()) {
    ON_POSTGRES.set(true);
    test();
    ON_POSTGRES.set(false);
}

pub fn is_on_postgres() -> bool {
    ON_POSTGRES.get() || std::env::var_os("CEDARCHEST_TEST_FLEET").is_some()
}

pub struct Cluster {
    pub port: u16,
    pub folder: PathBuf,
    /// Stops the server and removes its folder once its input ends.
    keeper: Child,
}

pub struct Database {
    pub cluster: Arc<Cluster>,
    pub name: String,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").expect("tests/run installs PostgreSQL");
    versions.map(|it| it.unwrap().path().join("bin").join(name)).filter(|it| it.exists()).max().unwrap()
}

/// PostgreSQL refuses to run as root.
fn as_its_user(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    if let Some(user) = User::from_name("postgres").unwrap().filter(|_| Uid::effective().is_root()) {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

impl Cluster {
    /// `settings` go into `postgresql.conf`.
    pub fn start(settings: &str) -> Arc<Self> {
        let made = finish(as_its_user("mktemp").args(["-d", "/tmp/cedarchest-postgres-XXXXXX"]), "").exits(0);
        let (folder, port) = (PathBuf::from(made.stdout.trim()), free_port());
        let keep = r#"cat; "$0" stop -D "$1" -m immediate; rm -r "$1""#;
        let mut keeper = as_its_user("sh");
        keeper.args(["-c", keep]).arg(program("pg_ctl")).arg(&folder).process_group(0);
        let keeper =
            keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // A collation that is not by bytes, as most servers have.
        let options = [
            "--no-sync",
            "--auth=trust",
            "--username=test",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=icu",
            "--icu-locale=en",
        ];
        finish(as_its_user(program("initdb")).args(options).arg(&folder), "").exits(0);
        let cluster = Self { port, folder, keeper };
        let usual = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nmax_connections = 300"
        );
        cluster.append("postgresql.conf", &format!("{usual}\n{settings}"));
        cluster.control(&["start"]);
        Arc::new(cluster)
    }

    /// To a file in its folder, which only its user may read.
    pub fn append(&self, file: &str, text: &str) {
        let mut append = as_its_user("sh");
        finish(
            append.args(["-c", r#"umask 77; cat >>"$0""#]).arg(self.folder.join(file)),
            format!("{text}\n"),
        )
        .exits(0);
    }

    /// `pg_ctl`, which waits until it is done.
    pub fn control(&self, arguments: &[&str]) {
        let mut control = as_its_user(program("pg_ctl"));
        control.args(arguments).arg("-D").arg(&self.folder).arg("-l").arg(self.folder.join("log"));
        finish(&mut control, "").exits(0);
    }

    pub fn database(self: &Arc<Self>) -> Database {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("fleet{}", COUNT.fetch_add(1, Ordering::Relaxed));
        Database { cluster: Arc::clone(self), name: "postgres".to_owned() }
            .ask(&format!("CREATE DATABASE {name}"));
        Database { cluster: Arc::clone(self), name }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.keeper.stdin.take());
        wait_until("PostgreSQL to stop", || self.keeper.try_wait().unwrap().is_some());
    }
}

impl Database {
    /// An empty one, on the server that all tests share which leave it running.
    pub fn new() -> Self {
        static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| Cluster::start("fsync = off"));
        SHARED.database()
    }

    pub fn url(&self) -> String {
        self.url_at(&format!("127.0.0.1:{}", self.cluster.port))
    }

    pub fn url_at(&self, address: &str) -> String {
        format!("postgres://test@{address}/{}", self.name)
    }

    /// What `psql` prints for `sql`, bare.
    #[track_caller]
    pub fn ask(&self, sql: &str) -> String {
        let mut psql = Command::new(program("psql"));
        psql.env_clear().args(["-XAtq", "-v", "ON_ERROR_STOP=1", &self.url()]);
        finish(&mut psql, sql).exits(0).stdout.trim().to_owned()
    }
}
