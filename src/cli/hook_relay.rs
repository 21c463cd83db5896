//! The hook under `cedarchest run`, where the home cannot be seen. It reads the event inside, where the call's paths
//! mean what they say, and the `run` outside has the call decided and logged as its own employee's.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::base::{Code, EmployeeName, Refusal, blocking};
use crate::gateway::Gateway;
use crate::hook::HostToolCall;
use crate::network::Doorway;

/// Tells the hook that it is under `run`, and where to ask.
pub const VARIABLE: &str = "CEDARCHEST_HOOK_ADDRESS";
/// No program inside may listen on so low a port.
const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 2);
const MAX_BYTES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

/// The hook's end.
pub fn ask(address: &str, call: &HostToolCall) -> Result<(), Refusal> {
    let exchange = || -> io::Result<Result<(), Refusal>> {
        let mut stream = TcpStream::connect(address.parse::<SocketAddr>().map_err(io::Error::other)?)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(&serde_json::to_vec(call)?)?;
        stream.shutdown(Shutdown::Write)?;
        Ok(serde_json::from_reader(io::BufReader::new(stream.take(MAX_BYTES)))?)
    };
    exchange().map_err(|cause| {
        let message = format!(
            "The `cedarchest run` around this program does not answer ({cause}). Retry, or ask the user to restart it."
        );
        Refusal::new(Code::GatewayUnavailable, message)
    })?
}

/// `run`'s end. It takes one call at a time, so a program can hold up nobody but itself.
pub fn answer(gateway: Arc<Gateway>, employee: EmployeeName) -> Doorway {
    let (doorway, mut arrived) = Doorway::at(ADDRESS);
    tokio::spawn(async move {
        while let Some(mut stream) = arrived.recv().await {
            let exchange = async {
                let mut call = Vec::new();
                (&mut stream).take(MAX_BYTES).read_to_end(&mut call).await?;
                let verdict = decide(Arc::clone(&gateway), employee.clone(), call).await;
                stream.write_all(&serde_json::to_vec(&verdict)?).await
            };
            if let Ok(Err(error)) = timeout(PATIENCE, exchange).await {
                tracing::debug!(%error, "a hook went away");
            }
        }
    });
    doorway
}

async fn decide(gateway: Arc<Gateway>, employee: EmployeeName, call: Vec<u8>) -> Result<(), Refusal> {
    let call = serde_json::from_slice(&call).map_err(|_| {
        Refusal::invalid(
            "This call names too many folders to check, or the hook is of another version than `run`.",
        )
    })?;
    gateway.guard.pace(employee.as_str()).await?;
    blocking(move || gateway.hook.guard_host_tool(&employee, call).map(|_go_ahead| ())).await
}
