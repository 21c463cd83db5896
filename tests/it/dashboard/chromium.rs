//! A small driver for a real Chromium, over the DevTools pipe. It clicks and types as a person does.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Chromium {
    child: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
    last_id: u64,
    page: Option<String>,
    /// Script errors and CSP violations seen so far.
    pub complaints: Vec<String>,
    _profile: TempDir,
}

impl Chromium {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", r#"exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"])
            .args(["--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--no-proxy-server"])
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, output) = channel();
        let messages = BufReader::new(child.stdout.take().unwrap()).split(0).map_while(Result::ok);
        std::thread::spawn(move || {
            messages.for_each(|message| drop(sender.send(serde_json::from_slice(&message).unwrap())));
        });
        let input = child.stdin.take();
        let mut browser =
            Self { child, input, output, last_id: 0, page: None, complaints: Vec::new(), _profile: profile };
        let target = browser.send("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            browser.send("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.page = attached["sessionId"].as_str().map(String::from);
        browser.send("Runtime.enable", json!({}));
        browser.send("Log.enable", json!({}));
        browser.resize(1280, 900);
        browser
    }

    /// The result of one command; null if it failed, as it does while a page is being replaced.
    fn send(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(page) = &self.page {
            message["sessionId"] = json!(page);
        }
        self.input.as_ref().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let answer = self.output.recv_timeout(PATIENCE).expect("chromium-headless-shell answers");
            if answer["id"] == self.last_id {
                return answer["result"].clone();
            }
            if answer["method"] == "Runtime.exceptionThrown"
                || answer["params"]["entry"]["source"] == "security"
            {
                self.complaints.push(answer["params"].to_string());
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.send("Runtime.evaluate", json!({"expression": script, "returnByValue": true}))["result"]["value"]
            .clone()
    }

    /// Waits until a loaded page makes the expression truthy, and returns its value.
    pub fn until(&mut self, expression: &str) -> Value {
        let script =
            format!("document.readyState == 'complete' && !window.leaving && ({expression}) || null");
        let start = Instant::now();
        loop {
            let value = self.evaluate(&script);
            if !value.is_null() {
                return value;
            }
            assert!(start.elapsed() < PATIENCE, "never true: {expression}\n{}", self.text());
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    pub fn text(&mut self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().to_owned()
    }

    pub fn sees(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    pub fn open(&mut self, url: &str) {
        self.evaluate("window.leaving = true");
        self.send("Page.navigate", json!({"url": url}));
        self.until("true");
    }

    /// Clicks the first visible match of the selector whose text holds `label`.
    pub fn click(&mut self, selector: &str, label: &str) {
        let (selector, label) = (json!(selector), json!(label));
        let point = self.until(&format!(
            "(() => {{
                const it = [...document.querySelectorAll({selector})]
                    .find(it => it.checkVisibility() && it.innerText.includes({label}));
                it.scrollIntoView({{block: 'center'}});
                const box = it.getBoundingClientRect();
                const x = box.x + box.width / 2, y = box.y + box.height / 2;
                return it.contains(document.elementFromPoint(x, y)) && {{x, y}};
            }})()"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1});
            self.send("Input.dispatchMouseEvent", event);
        }
    }

    /// Clicks, then waits for the page that follows.
    pub fn follow(&mut self, selector: &str, label: &str) {
        self.until("window.clicked = true");
        self.click(selector, label);
        self.until("!window.clicked");
    }

    pub fn fill(&mut self, selector: &str, text: &str) {
        self.click(selector, "");
        self.send("Input.insertText", json!({"text": text}));
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.send("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    /// The Enter key, as it submits a form.
    pub fn enter(&mut self) {
        self.send("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": "Enter", "text": "\r"}));
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.send("Emulation.setDeviceMetricsOverride", size);
    }
}

impl Drop for Chromium {
    /// Chromium exits, with its children, when the pipe closes.
    fn drop(&mut self) {
        self.input = None;
        let _ = self.child.wait();
    }
}
