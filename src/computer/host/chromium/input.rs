//! The mouse and the keyboard. Pages receive trusted events, as they would from a person.

use serde_json::json;

use super::devtools::CallFault;
use super::document::Document;
use crate::computer::key::Key;
use crate::computer::step::{Button, Direction, Point};

const NOTCH_PIXELS: f64 = 100.0;
const DRAG_START_PIXELS: f64 = 12.0;
/// Longer text arrives at once, as if pasted. Short text goes key by key, which suggestion boxes listen for.
const MAX_KEYED_BYTES: usize = 200;

impl Document<'_> {
    pub async fn click(&self, Point { x, y }: Point, button: Button, double: bool) -> Result<(), CallFault> {
        self.hover(Point { x, y }).await?;
        for count in 1..=1 + u8::from(double) {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": count });
                self.call("Input.dispatchMouseEvent", event).await?;
            }
        }
        Ok(())
    }

    pub async fn hover(&self, Point { x, y }: Point) -> Result<(), CallFault> {
        self.call("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": x, "y": y })).await.map(drop)
    }

    /// Presses the button at `from` and pulls a little, which is when a page begins to drag.
    pub async fn pick_up(&self, from: Point) -> Result<(), CallFault> {
        self.hover(from).await?;
        self.with_button("mousePressed", from).await?;
        self.with_button("mouseMoved", Point { x: from.x + DRAG_START_PIXELS, ..from }).await
    }

    /// Moves in steps, as a hand does: many pages take no notice of a single jump.
    pub async fn put_down(&self, from: Point, to: Point) -> Result<(), CallFault> {
        for share in [0.25, 0.5, 0.75, 1.0, 1.0] {
            let at = Point { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
            self.with_button("mouseMoved", at).await?;
            self.drawn().await?;
        }
        self.with_button("mouseReleased", to).await
    }

    async fn with_button(&self, kind: &str, Point { x, y }: Point) -> Result<(), CallFault> {
        let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event).await.map(drop)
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
