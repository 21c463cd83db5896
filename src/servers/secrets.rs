//! A server's variables or headers, and taking them out of whatever it says.

use std::collections::BTreeMap;

use serde_json::Value;

/// A shorter value, such as `1` or `true`, would be found in every result.
const MIN_HIDDEN_BYTES: usize = 6;
const IN_ITS_PLACE: &str = "[masked]";

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub struct Secrets {
    pub values: BTreeMap<String, String>,
    /// Each value, as it is and as JSON and URLs have it. The longest come first.
    spellings: Vec<String>,
}

impl Secrets {
    pub fn new(values: BTreeMap<String, String>) -> Self {
        let mut spellings = Vec::new();
        // What follows a header's scheme is given back by itself too, and so is a line of a key.
        let parts = values.values().flat_map(|value| {
            let credential = value.split_once(' ').map(|(_, rest)| rest).filter(|rest| !rest.contains(' '));
            value.lines().chain([value.as_str()]).chain(credential).map(str::trim)
        });
        for part in parts.filter(|part| part.len() >= MIN_HIDDEN_BYTES) {
            let quoted = Value::from(part).to_string();
            let in_a_url = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
            spellings.extend([part.to_owned(), quoted[1..quoted.len() - 1].to_owned(), in_a_url]);
        }
        spellings.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        spellings.dedup();
        Self { values, spellings }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn hidden_in(&self, text: &str) -> String {
        self.spellings.iter().fold(text.to_owned(), |text, secret| text.replace(secret, IN_ITS_PLACE))
    }

    /// In every text, name and number.
    pub fn hide_within(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => *text = self.hidden_in(text),
            Value::Number(number) if self.spellings.contains(&number.to_string()) => {
                *value = IN_ITS_PLACE.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_within(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.hide_within(field));
                *fields = std::mem::take(fields)
                    .into_iter()
                    .map(|(name, field)| (self.hidden_in(&name), field))
                    .collect();
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::base::cases;

    proptest! {
        #![proptest_config(cases(500, 50_000))]

        #[test]
        fn a_secret_is_hidden_in_each_spelling_and_at_any_depth(
            secret in "Q[ab界\"\\\\/+&\n]{5,9}Z", scheme in "(Bearer )?", around in "[ab \"]{0,4}",
        ) {
            let secrets = Secrets::new([("NAME".to_owned(), format!("{scheme}{secret}"))].into());
            let in_a_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let said = [secret.clone(), json!(secret).to_string(), in_a_url].map(|it| format!("{around}{it}{around}"));
            let mut result = json!({"content": [{"text": said}], said[0].clone(): 1});
            secrets.hide_within(&mut result);
            prop_assert!(!result.to_string().contains(['Q', 'Z']), "{}", result);
        }
    }
}
