//! The mouse and the keyboard. Pages receive trusted events, as they would from a person.

use serde_json::json;

use super::devtools::CallFault;
use super::document::Document;
use crate::computer::key::Key;
use crate::computer::step::{Button, Direction, Point};

const NOTCH_PIXELS: f64 = 100.0;
/// Longer text arrives at once, as if pasted. Short text goes key by key, which suggestion boxes listen for.
const MAX_KEYED_BYTES: usize = 200;

impl Document<'_> {
    pub async fn click(&self, Point { x, y }: Point, button: Button, double: bool) -> Result<(), CallFault> {
        self.call("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y })).await?;
        for count in 1..=1 + u8::from(double) {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": count });
                self.call("Input.dispatchMouseEvent", event).await?;
            }
        }
        Ok(())
    }

    pub async fn scroll(
        &self,
        Point { x, y }: Point,
        direction: Direction,
        notches: u32,
    ) -> Result<(), CallFault> {
        let distance = NOTCH_PIXELS * f64::from(notches);
        let (across, down) = match direction {
            Direction::Up => (0.0, -distance),
            Direction::Down => (0.0, distance),
            Direction::Left => (-distance, 0.0),
            Direction::Right => (distance, 0.0),
        };
        let wheel = json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": across, "deltaY": down });
        self.call("Input.dispatchMouseEvent", wheel).await.map(drop)
    }

    pub async fn press(&self, key: &Key) -> Result<(), CallFault> {
        for (kind, text) in [("keyDown", key.text.as_str()), ("keyUp", "")] {
            let event = json!({
                "type": kind,
                "modifiers": key.modifiers,
                "key": key.name,
                "code": key.position,
                "windowsVirtualKeyCode": key.code,
                "text": text,
            });
            self.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    pub async fn write(&self, text: &str) -> Result<(), CallFault> {
        let keyed =
            (1..=MAX_KEYED_BYTES).contains(&text.len()) && text.bytes().all(|b| matches!(b, b' '..=b'~'));
        if !keyed {
            return self.call("Input.insertText", json!({ "text": text })).await.map(drop);
        }
        for c in text.chars() {
            self.press(&Key::of_char(c)).await?;
        }
        Ok(())
    }
}
