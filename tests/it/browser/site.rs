//! A small web server on loopback that counts its connections.
//!
//! Besides its pages it has `/echo` (answers with the request's body), `/redirect?URL`, `/download`, `/empty-404`,
//! `/silent` (never answers) and `/endless` (never finishes). Whatever lies in `/files/` is a download, for those who have
//! been to `/sign-in`; `slow`, `cut`, `reset` and `endless` there are what they say.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

pub struct Site {
    pub port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    pages: HashMap<String, String>,
    targets: Mutex<Vec<String>>,
    bodies: Mutex<Vec<Vec<u8>>>,
    opened: AtomicUsize,
    closed: AtomicUsize,
}

impl Site {
    pub fn serve(pages: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pages = pages.iter().map(|(path, html)| ((*path).to_owned(), (*html).to_owned())).collect();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::new(State { pages, ..State::default() }),
        };
        let state = site.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                state.opened.fetch_add(1, SeqCst);
                let state = state.clone();
                std::thread::spawn(move || {
                    let _ = state.answer(&stream);
                    state.closed.fetch_add(1, SeqCst);
                });
            }
        });
        site
    }

    pub fn endpoint(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.endpoint())
    }

    pub fn connections(&self) -> usize {
        self.state.opened.load(SeqCst)
    }

    pub fn open_connections(&self) -> usize {
        let closed = self.state.closed.load(SeqCst);
        self.connections() - closed
    }

    pub fn was_sent(&self, part: &[u8]) -> bool {
        self.state.bodies.lock().iter().any(|body| memchr::memmem::find(body, part).is_some())
    }

    pub fn saw(&self, target: &str) -> bool {
        self.state.targets.lock().iter().any(|seen| seen == target)
    }
}

impl State {
    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
        self.targets.lock().push(target.to_owned());
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;

        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.bodies.lock().push(body.clone());
        if let Some(name) =
            path.strip_prefix("/files/").filter(|_| head.iter().any(|line| line == "Cookie: in=1"))
        {
            let content = self.pages.get(path).map_or("file", String::as_str);
            std::thread::sleep(std::time::Duration::from_secs(if name == "slow" { 2 } else { 0 }));
            let kind = match query {
                "" => "Content-Type: application/pdf".to_owned(),
                _ => format!("Content-Disposition: attachment; filename*=UTF-8''{query}"),
            };
            write!(stream, "HTTP/1.1 200 OK\r\n{kind}\r\nConnection: close\r\n")?;
            return match name {
                "endless" => io::copy(&mut b"\r\n".chain(io::repeat(b'x')), &mut stream).map(drop),
                "reset" => {
                    stream.write_all(b"\r\npart")?;
                    std::thread::sleep(std::time::Duration::from_millis(200));
                    Ok(rustix::net::sockopt::set_socket_linger(stream, Some(std::time::Duration::ZERO))?)
                }
                _ => write!(
                    stream,
                    "Content-Length: {}\r\n\r\n{content}",
                    content.len() + usize::from(name == "cut")
                ),
            };
        }
        let (status, body) = match (path, self.pages.get(path)) {
            ("/sign-in", _) => ("302 Found\r\nSet-Cookie: in=1\r\nLocation: /".to_owned(), &[][..]),
            (_, Some(page)) => ("200 OK".to_owned(), page.as_bytes()),
            ("/echo", _) => ("200 OK".to_owned(), &body[..]),
            ("/redirect", _) => (format!("302 Found\r\nLocation: {query}"), &[][..]),
            ("/download", _) => ("200 OK\r\nContent-Disposition: attachment".to_owned(), &b"file"[..]),
            ("/empty-404", _) => ("404 Not Found".to_owned(), &[][..]),
            ("/silent" | "/endless", _) => {
                if path == "/endless" {
                    write!(
                        stream,
                        "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Endless</title><p>so far"
                    )?;
                }
                return io::copy(&mut reader, &mut io::sink()).map(drop);
            }
            _ => ("404 Not Found".to_owned(), &b"no such page"[..]),
        };
        let headers =
            "Content-Type: text/html; charset=utf-8\r\nAccess-Control-Allow-Origin: *\r\nConnection: close";
        write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len())?;
        stream.write_all(body)
    }
}
