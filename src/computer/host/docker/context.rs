//! Where the `docker` command would find its engine: `DOCKER_HOST`, else the context that is in use.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use serde_json::Value;

use crate::base::secret::sha256_hex;
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};

/// `None` is Docker's default socket.
pub(super) fn engine_address() -> Result<Option<String>, Refusal> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(address) = variable("DOCKER_HOST") {
        return Ok(Some(address));
    }
    let folder = variable("DOCKER_CONFIG").map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else { return Ok(None) };
    let name = match variable("DOCKER_CONTEXT") {
        None => text_in(&folder.join("config.json"), "/currentContext")?,
        named => named,
    };
    let Some(name) = name.filter(|name| !["", "default"].contains(&name.as_str())) else { return Ok(None) };
    let file = folder.join("contexts/meta").join(sha256_hex(&name)).join("meta.json");
    let address = text_in(&file, "/Endpoints/docker/Host")?;
    address.map(Some).ok_or_else(|| unusable(format!("Docker has no context {}", excerpt(&name))))
}

/// `None` if the file or the key is absent.
fn text_in(file: &Path, pointer: &str) -> Result<Option<String>, Refusal> {
    let read = || -> io::Result<Value> { Ok(serde_json::from_slice(&fs::read(file)?)?) };
    match read() {
        Ok(json) => Ok(json.pointer(pointer).and_then(Value::as_str).map(str::to_owned)),
        // An empty file is an empty configuration, as it is to `docker`.
        Err(error) if [io::ErrorKind::NotFound, io::ErrorKind::UnexpectedEof].contains(&error.kind()) => {
            Ok(None)
        }
        Err(error) => Err(unusable(format!("{} cannot be read ({error})", file.display()))),
    }
}

fn unusable(cause: String) -> Refusal {
    let message =
        format!("{cause}. An operator picks an engine with `docker context use`, or in DOCKER_HOST.");
    Refusal::new(Code::RuntimeUnavailable, message)
}
