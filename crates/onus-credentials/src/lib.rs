//! How Onus proves itself to others: a secret in a [`Variable`], or the usual chain of [`Aws`], [`Google`] or [`Entra`].
//!
//! Nothing is read or fetched until it is first needed, and what expires is renewed before it does.

mod aws;
mod entra;
mod google;
mod host;
mod variable;

pub use aws::{Aws, AwsKeys};
pub use entra::Entra;
pub use google::Google;
pub use variable::Variable;

/// Why there is no credential. Its message holds no secret, so it may be recorded.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CredentialError {
    /// This gives the setting and not the variable, in case that is the secret itself.
    #[error("the variable that {0} names is not set")]
    Unset(String),
    /// The secret for the named header cannot be sent in one.
    #[error("the value for the header {0} holds a line break or another character that a header cannot")]
    NoHeader(String),
    /// A cloud's chain found none, or was refused.
    #[error("{cloud} gave no credentials")]
    Cloud {
        /// Which.
        cloud: &'static str,
        /// Its own words, which are for the operator alone.
        cause: String,
    },
}

impl CredentialError {
    /// The message, with any words of the cloud's.
    pub fn in_full(&self) -> String {
        match self {
            Self::Unset(_) | Self::NoHeader(_) => self.to_string(),
            Self::Cloud { cause, .. } => format!("{self}: {cause:.500}"),
        }
    }

    fn of<E: ToString>(cloud: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Cloud { cloud, cause: cause.to_string() }
    }
}
