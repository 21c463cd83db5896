//! The current tab as text: with refs for the agent, and clean for a file.

use std::time::Duration;

use tokio::time::Instant;

use super::Chromium;
use super::devtools::CallFault;
use super::document::{Document, Marks};
use super::steps::{Place, STEP_LIMIT};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::computer::actions::Look;
use crate::guard::Permit;

const LOOK_AGAIN: Duration = Duration::from_millis(300);
const MAX_SEARCHED_BYTES: usize = 1 << 20;

/// Reading stops soon after so many bytes.
pub struct TextWanted {
    pub bytes: usize,
    /// `None` if no clean text is wanted.
    pub clean_bytes: Option<usize>,
    /// A text that the page must show first.
    pub awaited: Option<String>,
}

pub struct Texts {
    pub all: String,
    pub clean: Option<String>,
}

impl Chromium {
    pub async fn text(&self, permit: Permit<Look>, wanted: &TextWanted) -> Result<(Texts, Place), Refusal> {
        permit.into_action();
        if let Some(awaited) = &wanted.awaited {
            self.wait_for(awaited).await?;
        }
        let read = async { Ok(self.steadily(|page| self.read(page, wanted)).await?) };
        Ok((self.within(STEP_LIMIT, read).await?, self.within(STEP_LIMIT, self.place(None)).await?))
    }

    async fn wait_for(&self, awaited: &str) -> Result<(), Refusal> {
        let began = Instant::now();
        let shown = || self.within(STEP_LIMIT, async { Ok(self.steadily(words).await?) });
        while !loosely(&shown().await?).contains(&loosely(awaited)) {
            if began.elapsed() >= STEP_LIMIT {
                return Err(never_shown(awaited));
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Ok(())
    }

    async fn read(&self, page: Document<'_>, wanted: &TextWanted) -> Result<Texts, CallFault> {
        let is_whole = reveal(&page).await?;
        let all = page.text(Marks::Refs(&self.next_ref), wanted.bytes).await?;
        let clean = match wanted.clean_bytes {
            Some(bytes) => Some(page.text(Marks::Links, bytes).await?),
            None => None,
        };
        if !is_whole {
            self.note("This page is very large, or still changing, so text that CSS draws and some refs may be missing.");
        }
        Ok(Texts { all, clean })
    }
}

async fn reveal(page: &Document<'_>) -> Result<bool, CallFault> {
    match page.reveal().await {
        Err(CallFault::Changed(_)) => Ok(false),
        revealed => revealed,
    }
}

async fn words(page: Document<'_>) -> Result<String, CallFault> {
    reveal(&page).await?;
    page.text(Marks::None, MAX_SEARCHED_BYTES).await
}

/// Whoever waits for a text knows neither its letter case, nor where its lines break, nor how it will be marked.
fn loosely(text: &str) -> String {
    text.replace(" <br> ", "").replace(|c: char| c.is_whitespace() || r"^_|~\".contains(c), "").to_lowercase()
}

fn never_shown(awaited: &str) -> Refusal {
    let (awaited, seconds) = (excerpt(awaited), STEP_LIMIT.as_secs());
    let why = format!(
        "The page did not show {awaited} within {seconds} s. Leave out `wait_for` to see what it shows."
    );
    Refusal::new(Code::TimedOut, why)
}
