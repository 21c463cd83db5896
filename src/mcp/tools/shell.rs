//! The tools of a shell session.

use super::Tool;

pub fn tools() -> Vec<Tool> {
    Vec::new()
}
