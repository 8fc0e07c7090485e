use onus_files::FileFault;

/// Why a note, a key or a request cannot be used. No message repeats what it was given, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum TlogError {
    /// The text is not a signed checkpoint.
    #[error("this is not a signed checkpoint: {0}")]
    Note(&'static str),
    /// The text is not a verifier key.
    #[error("this is not a verifier key: {0}")]
    Key(&'static str),
    /// The text cannot name a key.
    #[error("a key's name is not empty, and has no space, plus or control character")]
    Name,
    /// The body is not an `add-checkpoint` request.
    #[error("this is not an add-checkpoint request: {0}")]
    Request(&'static str),
    /// A file of keys is unusable.
    #[error(transparent)]
    File(#[from] FileFault),
    /// Two witnesses have one key, and would count twice towards a quorum.
    #[error("the witnesses {0:?} and {1:?} have the same key")]
    SameKey(String, String),
    /// The quorum could not be met, or would be met by nothing.
    #[error("the quorum is {0}, and must be from 1 to the number of witnesses, which is {1}")]
    Quorum(usize, usize),
}
