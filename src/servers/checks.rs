//! What a call's arguments are checked with, made once for each pinned tool.

use serde_json::Value;

use crate::base::fit;
use crate::policy::{Input, InputType};

pub(super) struct Checks {
    validator: jsonschema::Validator,
    shape: InputType,
}

impl Checks {
    /// The error says what does not fit, and quotes no value.
    pub(super) fn input(&self, arguments: &Value) -> Result<Input, String> {
        let input = self.shape.input(arguments)?;
        self.validator.validate(arguments).map(|()| input).map_err(|error| {
            match error.instance_path().as_str().strip_prefix('/') {
                Some(place) => format!("{} at `{place}`", error.masked()),
                None => error.masked().to_string(),
            }
        })
    }

    /// The error says why no call of a tool with this definition could be checked.
    pub(super) fn of(definition: &Value) -> Result<Self, String> {
        let schema = &definition["inputSchema"];
        // Some clients drop their whole list of tools for one such schema.
        if schema["type"] != "object" {
            return Err("its schema is not that of an object".to_owned());
        }
        let validator = jsonschema::options().should_validate_formats(false).build(schema);
        let validator = validator
            .map_err(|cause| format!("its schema is invalid: {}", fit::start(&cause.to_string(), 200)))?;
        Ok(Self { validator, shape: InputType::of(schema) })
    }
}
