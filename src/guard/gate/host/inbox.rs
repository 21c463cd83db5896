//! The inbox, `approvals.db`, shared by every gateway and terminal on a home, or the same tables in a fleet.
//!
//! Every change is made inside [`Approvals::change`], which holds the inbox's lock, so a card is read,
//! judged and used in one step. Listing, filing, answering and using cards take a permit. Closing one takes none,
//! because that only ever takes authority away.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;

use crate::base::{Faults, Refusal};
use crate::guard::gate::actions::{DecideCard, FileCard, ListCards};
use crate::guard::gate::card::{Card, CardState};
use crate::guard::gate::presented::Presented;
use crate::guard::pipeline::Permit;
use crate::home::fleet::Fleet;
use crate::home::{Home, database};
use crate::sql::{Lane, Sql, SqlError, Transaction, Values, copy_table, values};

const FILE: &str = "approvals.db";
const MIGRATIONS: &[&str] = &[FORMAT_1, FORMAT_2, FORMAT_3];
/// The security log keeps the older ones.
const CLOSED_CARDS_KEPT: i64 = 200;
const HOUR_MS: i64 = 3_600_000;

// `card` is the record. The other columns are derived from it, for the queries.
const FORMAT_1: &str = "
    CREATE TABLE cards (
        id TEXT PRIMARY KEY, revision INTEGER NOT NULL, key TEXT NOT NULL, asker TEXT NOT NULL,
        state TEXT NOT NULL, open INTEGER NOT NULL, expires_ms INTEGER NOT NULL, card TEXT NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX one_open_card ON cards (key) WHERE open;
    CREATE TABLE notifications (subject TEXT NOT NULL, sent_ms INTEGER NOT NULL) STRICT;";

// A card says itself whom it concerns, which of its fields hold a file's text, and whether it is for Full access. An
// agent's open card of format 1 does not say the last, so it lapses.
const FORMAT_2: &str = r#"
    UPDATE cards SET card = json_set(card,
        '$.matter.contents', json(iif(open, '["content", "old_string", "new_string", "text"]', '[]')),
        '$.matter.concerns', iif(card ->> '$.matter.action' IN ('reassign', 'remove_employee'),
            card ->> '$.matter.terms', nullif(asker, '')));
    UPDATE cards SET expires_ms = 0, card = json_set(card, '$.expires_at', card ->> '$.created_at')
        WHERE open AND asker != '';"#;

// The cards that were over the ration of notices, until a digest has told of them.
const FORMAT_3: &str = "
    CREATE TABLE held_notices (number INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, held_ms INTEGER NOT NULL) STRICT;
    CREATE TABLE last_digest (sent_ms INTEGER NOT NULL) STRICT;";

/// The cards that no notice has told of.
#[derive(Default)]
pub struct HeldNotices {
    /// How many there are of each subject, the most first.
    pub subjects: Vec<(String, i64)>,
    pub oldest_ms: i64,
    pub last_digest_ms: i64,
    last_number: i64,
}

pub struct Approvals {
    path: PathBuf,
    fleet: Option<Arc<Fleet>>,
    faults: Faults,
    /// Queues this process's writers, which SQLite would leave to sleep and retry.
    writing: Mutex<()>,
}

/// The inbox at one moment.
pub struct Inbox {
    db: Open,
    faults: Faults,
}

enum Open {
    File(Connection),
    Fleet(Transaction),
}

fn unusable(error: SqlError) -> Refusal {
    if let SqlError::Server(refusal) = error { refusal } else { failed(error) }
}

fn failed(cause: impl std::fmt::Display) -> Refusal {
    Refusal::storage(format_args!("use {FILE}"), cause)
}

impl Approvals {
    /// Creates nothing until the first change.
    pub fn new(home: &Home, faults: Faults) -> Self {
        Self { path: home.root().join(FILE), fleet: home.fleet().cloned(), faults, writing: Mutex::new(()) }
    }

    pub fn refuse_newer(&self) -> Result<(), Refusal> {
        database::refuse_newer(&self.path, MIGRATIONS)
    }

    /// Gives the default while no card has ever been filed.
    pub fn look<T: Default>(&self, look: impl FnOnce(&Inbox) -> Result<T, Refusal>) -> Result<T, Refusal> {
        if let Some(fleet) = &self.fleet {
            return look(&Inbox {
                db: Open::Fleet(fleet.postgres.snapshot(Lane::Brief)?),
                faults: self.faults.clone(),
            });
        } else if !self.path.try_exists().map_err(failed)? {
            return Ok(T::default());
        }
        look(&self.begin("BEGIN")?)
    }

    /// Runs `change` alone among all processes. What it did is kept, durably, only if it succeeds.
    pub fn change<T>(&self, change: impl FnOnce(&mut Inbox) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let _turn = self.writing.lock();
        self.faults.step("open the inbox").map_err(failed)?;
        let mut inbox = match &self.fleet {
            Some(fleet) => {
                let transaction = fleet.postgres.begin(Lane::Rare)?;
                transaction.take_turn("inbox")?;
                Inbox { db: Open::Fleet(transaction), faults: self.faults.clone() }
            }
            None => self.begin("BEGIN IMMEDIATE")?,
        };
        let done = change(&mut inbox)?;
        self.faults.step("commit the inbox").map_err(failed)?;
        match (&inbox.db, &self.fleet) {
            (Open::Fleet(transaction), Some(fleet)) => fleet.commit(transaction)?,
            _ => inbox.sql().run("COMMIT", &[]).map_err(unusable)?,
        }
        Ok(done)
    }

    /// Gives a new fleet the cards, and the notices that are due.
    pub fn move_into(&self, to: Sql) -> Result<(), Refusal> {
        let tables = [
            ("cards", "id, revision, key, asker, state, open, expires_ms, card", "ORDER BY revision"),
            ("notifications", "subject, sent_ms", "ORDER BY sent_ms"),
            ("held_notices", "subject, held_ms", "ORDER BY number"),
            ("last_digest", "sent_ms", ""),
        ];
        self.look(|inbox| {
            tables
                .iter()
                .try_for_each(|(table, columns, order)| {
                    copy_table(inbox.sql(), to, table, columns, order, &[])
                })
                .map_err(unusable)
        })
    }

    /// A connection lasts for one transaction. So no process goes on with a file that has been replaced, and
    /// the write-ahead log, which still holds what closed cards have dropped, is deleted at the next lull.
    fn begin(&self, begin: &str) -> Result<Inbox, Refusal> {
        let db = database::open(&self.path, MIGRATIONS).map_err(failed)?;
        db.execute_batch(begin).map_err(failed)?;
        Ok(Inbox { db: Open::File(db), faults: self.faults.clone() })
    }
}

/// Why the inbox cannot be opened, if there is one and it cannot. Changes nothing.
pub fn probe_inbox(home: &Home) -> Option<String> {
    let path = home.root().join(FILE);
    path.exists().then(|| database::open_read_only(&path, MIGRATIONS).err())?.map(|error| error.to_string())
}

impl Inbox {
    pub fn card(&self, id: &str) -> Result<Option<Card>, Refusal> {
        Ok(self.cards("id = ?1", values![id])?.pop())
    }

    /// The open card with this key, else the one that changed last.
    pub fn latest(&self, key: &str) -> Result<Option<Card>, Refusal> {
        Ok(self.cards("key = ?1 ORDER BY open DESC, revision DESC LIMIT 1", values![key])?.pop())
    }

    pub fn open_cards(&self) -> Result<Vec<Card>, Refusal> {
        self.cards("open", values![])
    }

    /// Pending cards first, and the newest first among equals.
    pub fn all(&self, _: Permit<ListCards>) -> Result<Vec<Card>, Refusal> {
        self.cards("true ORDER BY state = 'pending' DESC, revision DESC", values![])
    }

    /// How many cards wait for an answer: everybody's, or one asker's.
    pub fn waiting(&self, asker: Option<&str>, now: Timestamp) -> Result<i64, Refusal> {
        self.number(
            "SELECT count(*) FROM cards WHERE state = 'pending' AND expires_ms > ?2 AND asker = coalesce(?1, asker)",
            values![asker, now.as_millisecond()],
        )
    }

    /// Rises with every change to any card.
    pub fn revision(&self) -> Result<i64, Refusal> {
        self.number("SELECT coalesce(max(revision), 0) FROM cards", values![])
    }

    pub fn file(&mut self, permit: Permit<FileCard>) -> Result<Card, Refusal> {
        let forget = "DELETE FROM cards WHERE id IN
            (SELECT id FROM cards WHERE NOT open ORDER BY revision DESC LIMIT 1000000 OFFSET ?1)";
        self.write(forget, values![CLOSED_CARDS_KEPT])?;
        self.save(permit.into_action().card)
    }

    pub fn decide(&mut self, permit: &Permit<DecideCard>) -> Result<Card, Refusal> {
        self.save(permit.action().answered())
    }

    /// Uses up the card that `permit` was given on.
    pub fn spend<A>(&mut self, permit: &Permit<Presented<A>>) -> Result<Card, Refusal> {
        let Presented { card, now, .. } = permit.action();
        let card = card.clone().ok_or_else(|| failed("the request presented no card"))?;
        self.close(card, CardState::Used, None, *now)
    }

    /// Records the end of the command that used the card.
    pub fn finish(&mut self, card: Card, note: Option<&str>, now: Timestamp) -> Result<Card, Refusal> {
        self.save(Card { finished_at: Some(now), note: note.map(str::to_owned), open: false, ..card })
    }

    pub fn close(
        &mut self,
        card: Card,
        state: CardState,
        note: Option<&str>,
        now: Timestamp,
    ) -> Result<Card, Refusal> {
        self.save(card.closed(state, note, now))
    }

    /// Counts one more notification about `subject`, unless the last hour has had `most` already. Then it is held.
    pub fn ration_notification(&mut self, subject: &str, most: i64, now: Timestamp) -> Result<bool, Refusal> {
        let now_ms = now.as_millisecond();
        self.write("DELETE FROM notifications WHERE abs(?1 - sent_ms) >= ?2", values![now_ms, HOUR_MS])?;
        let room =
            self.number("SELECT count(*) FROM notifications WHERE subject = ?1", values![subject])? < most;
        if room {
            self.write("INSERT INTO notifications VALUES (?1, ?2)", values![subject, now_ms])?;
        } else {
            self.write(
                "INSERT INTO held_notices (subject, held_ms) VALUES (?1, ?2)",
                values![subject, now_ms],
            )?;
        }
        Ok(room)
    }

    pub fn held_notices(&self) -> Result<HeldNotices, Refusal> {
        let query = "SELECT subject, count(*) FROM held_notices GROUP BY 1 ORDER BY 2 DESC, 1";
        Ok(HeldNotices {
            subjects: self.sql().all(query, &[], |row| Ok((row.get(0)?, row.get(1)?))).map_err(unusable)?,
            oldest_ms: self.number("SELECT coalesce(min(held_ms), 0) FROM held_notices", values![])?,
            last_number: self.number("SELECT coalesce(max(number), 0) FROM held_notices", values![])?,
            last_digest_ms: self.number("SELECT coalesce(max(sent_ms), 0) FROM last_digest", values![])?,
        })
    }

    pub fn note_digest(&mut self, now: Timestamp) -> Result<(), Refusal> {
        self.write("DELETE FROM last_digest", values![])?;
        self.write("INSERT INTO last_digest VALUES (?1)", values![now.as_millisecond()])
    }

    pub fn forget_notices(&mut self, told: &HeldNotices) -> Result<(), Refusal> {
        self.write("DELETE FROM held_notices WHERE number <= ?1", values![told.last_number])
    }

    fn save(&mut self, card: Card) -> Result<Card, Refusal> {
        self.write(
            "INSERT INTO cards VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id)
             DO UPDATE SET revision = ?2, state = ?5, open = ?6, expires_ms = ?7, card = ?8",
            values![
                card.id,
                self.revision()? + 1,
                card.matter.key(),
                card.matter.asker(),
                <&str>::from(card.state),
                card.open,
                card.expires_at.as_millisecond(),
                serde_json::to_string(&card).map_err(failed)?,
            ],
        )?;
        Ok(card)
    }

    fn sql(&self) -> Sql<'_> {
        match &self.db {
            Open::File(db) => Sql::File(db),
            Open::Fleet(transaction) => transaction.sql(),
        }
    }

    fn write(&self, statement: &str, values: Values) -> Result<(), Refusal> {
        self.faults.step("write to the inbox").map_err(failed)?;
        self.sql().count(statement, values).map(drop).map_err(unusable)
    }

    fn number(&self, query: &str, values: Values) -> Result<i64, Refusal> {
        self.sql().value(query, values).map(Option::unwrap_or_default).map_err(unusable)
    }

    fn cards(&self, condition: &str, values: Values) -> Result<Vec<Card>, Refusal> {
        self.sql()
            .all(&format!("SELECT card FROM cards WHERE {condition}"), values, |row| row.json(0))
            .map_err(unusable)
    }
}
