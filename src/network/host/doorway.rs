//! An address inside one sandbox at which this process itself answers. Nothing listens on the machine, so whoever
//! comes through is in that sandbox.

use std::io;
use std::net::SocketAddr;

use tokio::net::TcpStream;
use tokio::sync::mpsc;

#[derive(Clone, Debug)]
pub struct Doorway {
    pub address: SocketAddr,
    arrivals: mpsc::Sender<TcpStream>,
}

impl Doorway {
    /// Also gives the connections that come through it.
    pub fn at(address: SocketAddr) -> (Self, mpsc::Receiver<TcpStream>) {
        let (arrivals, arrived) = mpsc::channel(1);
        (Self { address, arrivals }, arrived)
    }

    /// Returns once the connection is next in line.
    pub async fn admit(&self, caller: impl Future<Output = io::Result<TcpStream>>) -> io::Result<()> {
        self.arrivals.send(caller.await?).await.map_err(io::Error::other)
    }
}
