//! The tools that drive a computer session's browser.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}
