//! Where the sign-ins are: in this process's memory, or in a fleet's document `sign_ins.json`, so that any of its
//! gateways knows them.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use crate::base::Refusal;
use crate::home::{Home, Watched};
use crate::people::sign_ins::SignIns;

const VERSION: u32 = 1;

pub struct SignInStore {
    home: Home,
    own: Mutex<Arc<SignIns>>,
    shared: Watched<SignIns>,
}

impl SignInStore {
    pub fn of(home: &Home) -> Self {
        Self { home: home.clone(), own: Mutex::default(), shared: Watched::of(home) }
    }

    /// What cannot be read signs nobody in.
    pub fn current(&self) -> Arc<SignIns> {
        if self.home.fleet().is_none() {
            return Arc::clone(&self.own.lock());
        }
        let parse = |text: &str| match serde_json::from_str(text) {
            Ok((VERSION, sign_ins)) => sign_ins,
            _ => SignIns::default(),
        };
        self.shared.file(self.file(), parse).ok().flatten().unwrap_or_default()
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut SignIns) -> T) -> Result<T, Refusal> {
        if self.home.fleet().is_none() {
            return Ok(change(Arc::make_mut(&mut self.own.lock())));
        }
        self.home.alter(|files| {
            let mut all = Arc::unwrap_or_clone(self.current());
            let done = change(&mut all);
            let stored = files.replace(&self.file(), json!((VERSION, all)).to_string());
            stored.map(|()| done).map_err(|cause| Refusal::storage("store the sign-in", cause))
        })
    }

    fn file(&self) -> PathBuf {
        self.home.root().join("sign_ins.json")
    }
}
