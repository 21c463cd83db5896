//! A server behind a private certificate authority.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::finish;

/// An HTTPS server on loopback. Its certificate is for 127.0.0.1, and signed by `ca.pem` in its folder.
pub struct SecureSite {
    server: Child,
    pub port: u16,
}

impl SecureSite {
    /// With `-www` it serves a page, and otherwise what [`SecureSite::answer`] is given.
    pub fn serve(folder: &Path, flags: &str) -> Self {
        let openssl = |arguments: &str| {
            let mut command = Command::new("openssl");
            command.current_dir(folder).args(arguments.split_whitespace());
            command
        };
        let new = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for rest in [
            "-subj /CN=unrelated -keyout unrelated.key -out unrelated.pem",
            "-subj /CN=ca -keyout ca.key -out ca.pem",
            "-subj /CN=site -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        ] {
            finish(&mut openssl(&format!("{new} {rest}")), "").exits(0);
        }
        let mut command =
            openssl(&format!("s_server {flags} -accept 127.0.0.1:0 -cert site.pem -key site.key"));
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
        let port =
            lines.find_map(|line| line.unwrap().strip_prefix("ACCEPT 127.0.0.1:")?.parse().ok()).unwrap();
        Self { server, port }
    }

    pub fn answer(&self, text: &str) {
        self.server.stdin.as_ref().unwrap().write_all(text.as_bytes()).unwrap();
    }
}

impl Drop for SecureSite {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
