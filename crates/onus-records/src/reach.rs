//! Which domains a token may use, or which actors it may speak for.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type},
};

/// Some names, or all: a list, or the word `"any"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a list of names, or \"any\"")]
pub enum Reach {
    /// Every one, now and later.
    Any,
    /// These, as they are spelt.
    #[serde(untagged)]
    Only(Vec<String>),
}

impl Reach {
    /// What a token has that was made before tokens had a reach.
    pub fn any() -> Self {
        Self::Any
    }

    /// Whether it takes in `name`.
    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Only(names) => names.iter().any(|own| own == name),
        }
    }
}

impl PartialSchema for Reach {
    fn schema() -> RefOr<Schema> {
        let any = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["any"]));
        OneOfBuilder::new().item(any).item(Vec::<String>::schema()).into()
    }
}

impl ToSchema for Reach {}

impl Default for Reach {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("(any)"),
            Self::Only(names) if names.is_empty() => f.write_str("(none)"),
            Self::Only(names) => f.write_str(&names.join(", ")),
        }
    }
}
