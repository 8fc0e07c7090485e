//! A secret that the settings name, and the environment holds.

use std::{env, fmt};

use onus_json::{Fault, Node};
use zeroize::Zeroizing;

use crate::CredentialError;

/// An environment variable that holds a secret. It is read at each use.
#[derive(Clone)]
pub struct Variable {
    /// The key that names it.
    setting: String,
    name: String,
}

impl Variable {
    /// The one that the key `setting` of `table` names.
    pub fn required(table: &Node<'_>, setting: &str) -> Result<Self, Fault> {
        let node = table.required(setting)?;
        let name = node.string()?.to_owned();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(node.fault("expected the name of an environment variable, not its value"));
        }
        Ok(Self { setting: setting.to_owned(), name })
    }

    /// The same, if `table` has that key.
    pub fn optional(table: &Node<'_>, setting: &str) -> Result<Option<Self>, Fault> {
        table.optional(setting).map(|_| Self::required(table, setting)).transpose()
    }

    /// The secret, without any white space around it.
    pub fn value(&self) -> Result<Zeroizing<String>, CredentialError> {
        let value = Zeroizing::new(env::var(&self.name).unwrap_or_default());
        match value.trim() {
            "" => Err(CredentialError::Unset(self.setting.clone())),
            value => Ok(Zeroizing::new(value.to_owned())),
        }
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.setting)
    }
}
