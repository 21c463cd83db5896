//! Who else can read what a call writes.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::TeamName;
use crate::policy::Reference;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Audience {
    #[serde(serialize_with = "as_references")]
    #[schemars(with = "Vec<Reference<TeamName>>")]
    all_in: Vec<TeamName>,
}

impl Audience {
    /// Each reader is given by its teams. `None` if there is none.
    pub fn of(readers: impl IntoIterator<Item = impl AsRef<[TeamName]>>) -> Option<Self> {
        let mut readers = readers.into_iter();
        let mut all_in = readers.next()?.as_ref().to_vec();
        readers.for_each(|teams| all_in.retain(|team| teams.as_ref().contains(team)));
        Some(Self { all_in })
    }
}

fn as_references<S: serde::Serializer>(teams: &[TeamName], serializer: S) -> Result<S::Ok, S::Error> {
    Reference::to_each(teams).serialize(serializer)
}
