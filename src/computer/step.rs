//! One thing for the browser to do, parsed from a tool's arguments into values that are within its limits.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::key::Key;
use crate::base::Refusal;
use crate::base::text::excerpt;
use crate::network::Endpoint;
use crate::workspaces::WorkspacePath;

/// How long a step or a look may take, unless it says otherwise.
pub const STEP_SECONDS: u64 = 20;
const MAX_URL_BYTES: usize = 8 * 1024;
const MAX_CLIP_BYTES: usize = 2 * 1024;

/// The size of the browser's window, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

/// Pixels from the window's top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

/// The number that a page's text gave a control, written `e7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ref(pub u64);

#[derive(Clone, Copy, Debug)]
pub enum ClickTarget {
    Point(Point),
    Control(Ref),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Up,
    #[default]
    Down,
    Left,
    Right,
}

#[derive(Clone, Debug)]
pub enum Step {
    Navigate {
        url: Url,
        wait: Duration,
    },
    Click {
        target: ClickTarget,
        button: Button,
        double: bool,
        accept_dialog: bool,
    },
    Hover {
        target: ClickTarget,
    },
    Drag {
        from: ClickTarget,
        to: ClickTarget,
    },
    /// With a `field`, replaces what that holds; otherwise types where the focus is.
    Type {
        text: String,
        field: Option<Ref>,
    },
    Press {
        key: Key,
        accept_dialog: bool,
    },
    /// Gives a field, or what opens one, a file of the attached workspace.
    Upload {
        field: Ref,
        path: WorkspacePath,
    },
    /// Without a point, in the middle of the window.
    Scroll {
        at: Option<Point>,
        direction: Direction,
        notches: u32,
    },
}

impl Step {
    /// Refuses a point that lies outside the window.
    pub fn check(&self, Viewport { width, height }: Viewport) -> Result<(), Refusal> {
        match *self {
            Self::Click { target: ClickTarget::Point(Point { x, y }), .. }
            | Self::Hover { target: ClickTarget::Point(Point { x, y }) }
            | Self::Drag { from: ClickTarget::Point(Point { x, y }), .. }
            | Self::Drag { to: ClickTarget::Point(Point { x, y }), .. }
            | Self::Scroll { at: Some(Point { x, y }), .. }
                if !(0.0..width.into()).contains(&x) || !(0.0..height.into()).contains(&y) =>
            {
                Err(Refusal::invalid(format!(
                    "({x}, {y}) is outside the window of {width} by {height} pixels. Scroll first, and take x and y \
                     from a screenshot."
                )))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Ref {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let number = text.trim().trim_matches(['[', ']']).trim_start_matches("ref=").trim_start_matches('e');
        number.parse().map(Self).map_err(|_| {
            Refusal::invalid(format!(
                "`ref` is {}. Give one that computer_page showed, such as \"e7\".",
                excerpt(text)
            ))
        })
    }
}

/// A ref, or `x,y`.
impl FromStr for ClickTarget {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let pixel = |text: &str| text.trim().parse::<u32>().ok().map(f64::from);
        match text.split_once(',').and_then(|(x, y)| Some(Point { x: pixel(x)?, y: pixel(y)? })) {
            Some(point) => Ok(Self::Point(point)),
            None => text.parse().map(Self::Control),
        }
    }
}

/// `text` without the name and password of any URL in it.
pub fn without_login(text: &str) -> String {
    let pieces = text.split("://").enumerate().map(|(index, piece)| {
        let authority = piece.split(['/', '?', '#', ' ']).next().filter(|_| index > 0).unwrap_or_default();
        &piece[authority.rfind('@').map_or(0, |at| at + 1)..]
    });
    pieces.collect::<Vec<_>>().join("://")
}

/// Any scheme parses; which of them may be opened is a policy.
pub fn parse_url(text: &str) -> Result<Url, Refusal> {
    let refuse = |why: &dyn std::fmt::Display| {
        Refusal::invalid(format!(
            "`url` {} is no URL: {why}. Give a whole one, such as https://example.com/.",
            excerpt(text)
        ))
    };
    if text.len() > MAX_URL_BYTES {
        return Err(refuse(&format_args!("it is longer than {MAX_URL_BYTES} bytes")));
    }
    let url = Url::parse(text).map_err(|error| refuse(&error))?;
    if url.port_or_known_default().is_some() && Endpoint::of_url(&url).is_none() {
        return Err(refuse(&"its host is no host name"));
    }
    Ok(url)
}

/// A page's own words, such as its URL, cut to a length that a result can always afford.
pub fn clip(text: &str) -> String {
    clip_at(text, MAX_CLIP_BYTES)
}

/// At most `bytes` of `text`, and a mark if there was more.
pub fn clip_at(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
}
