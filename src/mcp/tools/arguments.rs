//! A tool's arguments: one declaration gives both the schema that a model sees and the check of what it sends.
//!
//! The schema is plain, because clients drop tools whose schemas use unions or references. The check forgives
//! what has one meaning (`"3"` for 3, `null` for absent) and names whatever else is wrong.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::domain::Refusal;
use crate::domain::text::excerpt;

/// The key under which `arguments` that are no object reach the check, to be refused as a tool's result.
pub const NOT_AN_OBJECT: &str = "\0not an object";

pub struct Arg {
    name: &'static str,
    kind: Kind,
    description: &'static str,
    required: bool,
}

enum Kind {
    Text,
    Integer,
    Boolean,
    OneOf(&'static [&'static str]),
}

impl Arg {
    pub fn text(name: &'static str, description: &'static str) -> Self {
        Self { name, kind: Kind::Text, description, required: false }
    }

    /// A whole number, zero or more.
    pub fn integer(name: &'static str, description: &'static str) -> Self {
        Self { kind: Kind::Integer, ..Self::text(name, description) }
    }

    pub fn boolean(name: &'static str, description: &'static str) -> Self {
        Self { kind: Kind::Boolean, ..Self::text(name, description) }
    }

    pub fn one_of(name: &'static str, choices: &'static [&'static str], description: &'static str) -> Self {
        Self { kind: Kind::OneOf(choices), ..Self::text(name, description) }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    fn schema(&self) -> Value {
        let description = self.description;
        match self.kind {
            Kind::Text => json!({"type": "string", "description": description}),
            Kind::Integer => json!({"type": "integer", "minimum": 0, "description": description}),
            Kind::Boolean => json!({"type": "boolean", "description": description}),
            Kind::OneOf(choices) => json!({"type": "string", "enum": choices, "description": description}),
        }
    }

    fn accept(&self, given: Value) -> Result<Value, Refusal> {
        let word = given.as_str().map(str::trim);
        let spells = |choice: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(choice));
        let accepted = match self.kind {
            Kind::Text if given.is_string() => return Ok(given),
            Kind::Text => None,
            Kind::Integer => {
                word.map_or_else(|| whole_number(&given), |word| word.parse().ok()).map(Value::from)
            }
            Kind::Boolean if spells("true") || spells("false") => Some(spells("true").into()),
            Kind::Boolean => given.as_bool().map(Value::from),
            Kind::OneOf(choices) => choices.iter().copied().find(|choice| spells(choice)).map(Value::from),
        };
        accepted.ok_or_else(|| {
            let wanted = match self.kind {
                Kind::Text => "a string".to_owned(),
                Kind::Integer => "a whole number, 0 or more".to_owned(),
                Kind::Boolean => "true or false".to_owned(),
                Kind::OneOf(choices) => format!("one of {}", choices.join(", ")),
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

pub(super) fn schema(args: &[Arg]) -> JsonObject {
    let properties: JsonObject = args.iter().map(|arg| (arg.name.to_owned(), arg.schema())).collect();
    let required: Vec<_> = args.iter().filter(|arg| arg.required).map(|arg| arg.name).collect();
    let mut schema = JsonObject::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    schema
}

/// The result follows the order of `args`, so equal calls are equal however a client spelled them.
pub(super) fn accept(tool: &str, args: &[Arg], mut given: JsonObject) -> Result<JsonObject, Refusal> {
    let usage = || {
        let names = args.iter().map(|arg| format!("{}{}", arg.name, if arg.required { "" } else { "?" }));
        format!("Call it as {tool}({}).", names.collect::<Vec<_>>().join(", "))
    };
    given.retain(|_, value| !value.is_null());
    if given.contains_key(NOT_AN_OBJECT) {
        return Err(Refusal::invalid(format!("`arguments` must be a JSON object. {}", usage())));
    }
    let unknown = given.keys().filter(|key| args.iter().all(|arg| arg.name != *key));
    let unknown: Vec<_> = unknown.take(5).map(|key| excerpt(key)).collect();
    if !unknown.is_empty() {
        return Err(Refusal::invalid(format!("Unknown argument {}. {}", unknown.join(", "), usage())));
    }
    let mut accepted = JsonObject::new();
    for arg in args {
        match given.remove_entry(arg.name) {
            Some((name, value)) => drop(accepted.insert(name, arg.accept(value)?)),
            None if arg.required => {
                return Err(Refusal::invalid(format!("`{}` is missing. {}", arg.name, usage())));
            }
            None => {}
        }
    }
    Ok(accepted)
}

/// The size of the arguments as compact UTF-8 JSON, however the client escaped them.
pub fn compact_size(arguments: &JsonObject) -> usize {
    serde_json::to_vec(arguments).map_or(usize::MAX, |json| json.len())
}
