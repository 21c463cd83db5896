//! A tool's parameters, derived from the type of its arguments: the schema that a model sees, and the check of what
//! it sends.
//!
//! The schema is plain, because clients drop tools whose schemas use unions or references. The check forgives
//! what has one meaning (`"3"` for 3, `null` or `""` for absent) and names whatever else is wrong.
//!
//! An optional field is marked `#[schemars(extend("keepsEmpty" = true))]` if leaving it out widens a change, or if
//! `""` means something there.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::Refusal;
use crate::base::text::excerpt;

/// The key under which `arguments` that are no object reach the check, to be refused as a tool's result.
pub const NOT_AN_OBJECT: &str = "\0not an object";

pub type Arguments = serde_json::Map<String, Value>;

/// For a tool that takes nothing.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

/// In the order of the type's fields.
pub struct Parameters(Vec<Arg>);

struct Arg {
    name: String,
    kind: ArgType,
    description: String,
    required: bool,
    keeps_empty: bool,
}

enum ArgType {
    Text,
    /// A whole number, zero or more.
    Integer,
    Boolean,
    Texts,
    OneOf(Vec<String>),
}

impl Parameters {
    pub(super) fn of<A: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let derived = Value::from(settings.into_generator().into_root_schema_for::<A>());
        let is_required =
            |name: &String| derived["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let arg = |(name, field): (&String, &Value)| Arg {
            name: name.clone(),
            kind: ArgType::of(field),
            description: field["description"].as_str().unwrap_or_default().replace('\n', " "),
            required: is_required(name),
            keeps_empty: field["keepsEmpty"] == true,
        };
        Self(derived["properties"].as_object().into_iter().flatten().map(arg).collect())
    }

    pub fn schema(&self) -> Arguments {
        let properties: Arguments = self.0.iter().map(|arg| (arg.name.clone(), arg.schema())).collect();
        let required: Vec<_> =
            self.0.iter().filter(|arg| arg.required).map(|arg| arg.name.as_str()).collect();
        let mut schema = Arguments::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), properties.into()),
        ]);
        if !required.is_empty() {
            schema.insert("required".to_owned(), required.into());
        }
        schema
    }

    /// The result follows the order of the parameters, so equal calls are equal however a client spelled them.
    pub(super) fn accept(&self, tool: &str, mut given: Arguments) -> Result<Arguments, Refusal> {
        let args = &self.0;
        let usage = || {
            let names = args.iter().map(|arg| format!("{}{}", arg.name, if arg.required { "" } else { "?" }));
            format!("Call it as {tool}({}).", names.collect::<Vec<_>>().join(", "))
        };
        given.retain(|_, value| !value.is_null());
        if given.contains_key(NOT_AN_OBJECT) {
            return Err(Refusal::invalid(format!("`arguments` must be a JSON object. {}", usage())));
        }
        let unknown = given.keys().filter(|key| args.iter().all(|arg| arg.name != **key));
        let unknown: Vec<_> = unknown.take(5).map(|key| excerpt(key)).collect();
        if !unknown.is_empty() {
            return Err(Refusal::invalid(format!("Unknown argument {}. {}", unknown.join(", "), usage())));
        }
        let mut accepted = Arguments::new();
        for arg in args {
            match given.remove_entry(&arg.name).filter(|(_, value)| !arg.is_left_blank(value)) {
                Some((name, value)) => drop(accepted.insert(name, arg.accept(value)?)),
                None if arg.required => {
                    return Err(Refusal::invalid(format!("`{}` is missing. {}", arg.name, usage())));
                }
                None => {}
            }
        }
        Ok(accepted)
    }
}

impl ArgType {
    fn of(field: &Value) -> Self {
        let is = |kind: &str| field["type"] == kind || field["type"][0] == kind;
        match field["enum"].as_array() {
            Some(choices) => {
                Self::OneOf(choices.iter().filter_map(Value::as_str).map(String::from).collect())
            }
            None if is("integer") => Self::Integer,
            None if is("boolean") => Self::Boolean,
            None if is("array") => Self::Texts,
            None => {
                debug_assert!(is("string"), "a tool's argument cannot be {field}");
                Self::Text
            }
        }
    }
}

impl Arg {
    fn schema(&self) -> Value {
        let description = &self.description;
        match &self.kind {
            ArgType::Text => json!({"type": "string", "description": description}),
            ArgType::Integer => json!({"type": "integer", "description": description}),
            ArgType::Boolean => json!({"type": "boolean", "description": description}),
            ArgType::Texts => {
                json!({"type": "array", "items": {"type": "string"}, "description": description})
            }
            ArgType::OneOf(choices) => json!({"type": "string", "enum": choices, "description": description}),
        }
    }

    /// Models fill in every parameter, and put `""` where they have nothing to say.
    fn is_left_blank(&self, given: &Value) -> bool {
        let is_blank =
            |text: &str| if matches!(self.kind, ArgType::Text) { text } else { text.trim() }.is_empty();
        !self.required && !self.keeps_empty && given.as_str().is_some_and(is_blank)
    }

    fn accept(&self, given: Value) -> Result<Value, Refusal> {
        let word = given.as_str().map(str::trim);
        let spells = |choice: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(choice));
        let accepted = match &self.kind {
            ArgType::Text if given.is_string() => return Ok(given),
            ArgType::Text => None,
            // Some clients send a list as its JSON, and models give a single item bare.
            ArgType::Texts => match word {
                Some(word) if word.starts_with('[') && word.contains('"') => {
                    serde_json::from_str::<Vec<String>>(word).ok().map(Value::from)
                }
                Some(word) => Some(json!(Vec::from_iter((!matches!(word, "" | "[]")).then_some(word)))),
                None => given
                    .as_array()
                    .filter(|items| items.iter().all(Value::is_string))
                    .map(|items| items.iter().filter(|item| **item != "").cloned().collect()),
            },
            ArgType::Integer => {
                word.map_or_else(|| whole_number(&given), |word| word.parse().ok()).map(Value::from)
            }
            ArgType::Boolean if spells("true") || spells("false") => Some(spells("true").into()),
            ArgType::Boolean => given.as_bool().map(Value::from),
            ArgType::OneOf(choices) => choices.iter().find(|choice| spells(choice)).cloned().map(Value::from),
        };
        accepted.ok_or_else(|| {
            let wanted = match &self.kind {
                ArgType::Text => "a string".to_owned(),
                ArgType::Integer => "a whole number, 0 or more".to_owned(),
                ArgType::Boolean => "true or false".to_owned(),
                ArgType::Texts => "a list of strings".to_owned(),
                ArgType::OneOf(choices) => format!("one of {}", choices.join(", ")),
            };
            let found = match &given {
                Value::String(text) => excerpt(text),
                Value::Array(_) => "an array".to_owned(),
                Value::Object(_) => "an object".to_owned(),
                scalar => scalar.to_string(),
            };
            Refusal::invalid(format!("`{}` must be {wanted}, not {found}.", self.name))
        })
    }
}

/// `3` and `3.0` alike, as JSON Schema has it.
fn whole_number(value: &Value) -> Option<u64> {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let exact = |number: &f64| number.fract() == 0.0 && (0.0..EXACT_BELOW).contains(number);
    value.as_u64().or_else(|| value.as_f64().filter(exact).map(|number| number as u64))
}

/// The size of the arguments as compact UTF-8 JSON, however the client escaped them.
pub fn compact_size(arguments: &Arguments) -> usize {
    serde_json::to_vec(arguments).map_or(usize::MAX, |json| json.len())
}
