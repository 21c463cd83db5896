//! The current tab as text: with refs for the agent, and clean for a file.

use std::time::Duration;

use tokio::time::Instant;

use super::Chromium;
use super::devtools::CallFault;
use super::document::Document;
use super::steps::{Place, STEP_LIMIT};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::computer::actions::Look;
use crate::guard::Permit;

const LOOK_AGAIN: Duration = Duration::from_millis(300);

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
        let began = Instant::now();
        loop {
            let read = async { Ok(self.steadily(|page| self.read(page, wanted)).await?) };
            let texts = self.within(STEP_LIMIT, read).await?;
            match &wanted.awaited {
                Some(awaited) if !loosely(&texts.all).contains(&loosely(awaited)) => {
                    if began.elapsed() >= STEP_LIMIT {
                        return Err(never_shown(awaited));
                    }
                    tokio::time::sleep(LOOK_AGAIN).await;
                }
                _ => return Ok((texts, self.within(STEP_LIMIT, self.place(None)).await?)),
            }
        }
    }

    async fn read(&self, page: Document<'_>, wanted: &TextWanted) -> Result<Texts, CallFault> {
        let is_whole = match page.reveal().await {
            Err(CallFault::Changed(_)) => false,
            revealed => revealed?,
        };
        let all = page.text(Some(&self.next_ref), wanted.bytes).await?;
        let clean = match wanted.clean_bytes {
            Some(bytes) => Some(page.text(None, bytes).await?),
            None => None,
        };
        if !is_whole {
            self.note("This page is very large, or still changing, so text that CSS draws and some refs may be missing.");
        }
        Ok(Texts { all, clean })
    }
}

/// Whoever waits for a text knows neither its letter case nor where its lines break.
fn loosely(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_lowercase()
}

fn never_shown(awaited: &str) -> Refusal {
    let (awaited, seconds) = (excerpt(awaited), STEP_LIMIT.as_secs());
    let why = format!(
        "The page did not show {awaited} within {seconds} s. Leave out `wait_for` to see what it shows."
    );
    Refusal::new(Code::TimedOut, why)
}
