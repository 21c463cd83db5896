//! Stands between a gateway and the Docker engine, so that a test can take Docker away from that one gateway.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use crate::support::{Server, TestHome};

type Hook = Box<dyn FnOnce() + Send>;

pub struct EngineProxy {
    pub socket: PathBuf,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    down: AtomicBool,
    streams: Mutex<Vec<UnixStream>>,
    hook: Mutex<Option<(&'static str, Hook)>>,
    refusal: Mutex<Option<[&'static str; 2]>>,
    disguise: Mutex<Option<[String; 2]>>,
}

impl EngineProxy {
    pub fn beside(home: &TestHome) -> Self {
        let proxy = Self { socket: home.beside("engine").join("docker.sock"), state: Arc::default() };
        let (listener, state) = (UnixListener::bind(&proxy.socket).unwrap(), proxy.state.clone());
        let engine = std::env::var("DOCKER_HOST").unwrap_or_else(|_| "unix:///var/run/docker.sock".into());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.down.load(SeqCst)) {
                let engine = UnixStream::connect(engine.trim_start_matches("unix://")).unwrap();
                state.streams.lock().extend([client.try_clone().unwrap(), engine.try_clone().unwrap()]);
                for (from, to) in [(&client, &engine), (&engine, &client)] {
                    let (from, to, state) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), state.clone());
                    std::thread::spawn(move || {
                        let _ = state.pump(&from, &to);
                        let _ = to.shutdown(Shutdown::Write);
                    });
                }
            }
        });
        proxy
    }

    /// The real gateway, with DOCKER_HOST naming this proxy.
    pub fn serve(&self, home: &TestHome) -> Server {
        let mut command = home.command(&["gateway"]);
        command.env("DOCKER_HOST", format!("unix://{}", self.socket.display()));
        Server::start(command)
    }

    /// Runs `hook` once, just before the engine gets a request whose text holds `words`.
    pub fn before(&self, words: &'static str, hook: impl FnOnce() + Send + 'static) {
        *self.state.hook.lock() = Some((words, Box::new(hook)));
    }

    /// A request whose text holds `words` gets this error, and never reaches the engine.
    pub fn refuse(&self, words: &'static str, message: &'static str) {
        *self.state.refusal.lock() = Some([words, message]);
    }

    /// Puts `shown` over the start of `real` in what passes.
    pub fn disguise(&self, real: &str, shown: &str) {
        *self.state.disguise.lock() = Some([real.into(), format!("{shown}{}", &real[shown.len()..])]);
    }

    pub fn go_down(&self) {
        self.state.down.store(true, SeqCst);
        for stream in self.state.streams.lock().drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn come_back(&self) {
        self.state.down.store(false, SeqCst);
    }
}

impl State {
    fn pump(&self, mut from: &UnixStream, mut to: &UnixStream) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from.read(&mut buffer)? {
            let text = String::from_utf8_lossy(&buffer[..count]);
            let due = self.hook.lock().take_if(|(words, _)| text.contains(*words));
            if let Some((_, hook)) = due {
                hook();
            }
            let refusal = self.refusal.lock().filter(|[words, _]| text.contains(words));
            let disguise = self.disguise.lock().clone().filter(|[real, _]| text.contains(real));
            match (refusal, disguise) {
                (Some([_, message]), _) => {
                    let body = serde_json::json!({ "message": message }).to_string();
                    write!(from, "HTTP/1.1 500 Error\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
                    return io::copy(&mut from, &mut io::sink()).map(drop);
                }
                (_, Some([real, shown])) => to.write_all(text.replace(&real, &shown).as_bytes())?,
                _ => to.write_all(&buffer[..count])?,
            }
        }
        Ok(())
    }
}
