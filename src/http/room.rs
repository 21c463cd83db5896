//! The places for connections. Opening one takes no token, so when all are taken the connection that has gone longest
//! without a request gives way. Only one that an employee is being served on never does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

/// How soon to look again for a connection that can give way.
const RETRY: Duration = Duration::from_millis(50);

pub(super) struct Room {
    places: Arc<Semaphore>,
    next_turn: AtomicU64,
    /// Those that may be closed, in the order in which they would be.
    line: Mutex<BTreeMap<u64, CancellationToken>>,
}

pub(super) struct Spot {
    room: Arc<Room>,
    turn: AtomicU64,
    /// Fires when the connection must give way.
    pub wanted: CancellationToken,
    _place: OwnedSemaphorePermit,
}

/// While this lives, its connection keeps its place.
pub(super) struct Serving(Arc<Spot>);

impl Room {
    pub fn with_places(places: usize) -> Arc<Self> {
        let places = Arc::new(Semaphore::new(places));
        Arc::new(Self { places, next_turn: AtomicU64::new(1), line: Mutex::default() })
    }

    pub async fn enter(self: &Arc<Self>) -> Arc<Spot> {
        loop {
            if self.places.available_permits() == 0 {
                self.line.lock().pop_first().inspect(|(_, wanted)| wanted.cancel());
            }
            if let Ok(Ok(_place)) = tokio::time::timeout(RETRY, self.places.clone().acquire_owned()).await {
                let (room, wanted) = (self.clone(), CancellationToken::new());
                let spot = Arc::new(Spot { room, turn: AtomicU64::new(0), wanted, _place });
                spot.go_last();
                return spot;
            }
        }
    }
}

impl Spot {
    pub fn go_last(&self) {
        let (turn, mut line) = (self.room.next_turn.fetch_add(1, Ordering::Relaxed), self.room.line.lock());
        line.remove(&self.turn.swap(turn, Ordering::Relaxed));
        line.insert(turn, self.wanted.clone());
    }

    pub fn serve(self: &Arc<Self>) -> Serving {
        self.leave_line();
        Serving(self.clone())
    }

    fn leave_line(&self) {
        self.room.line.lock().remove(&self.turn.load(Ordering::Relaxed));
    }
}

impl Drop for Spot {
    fn drop(&mut self) {
        self.leave_line();
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.go_last();
    }
}
