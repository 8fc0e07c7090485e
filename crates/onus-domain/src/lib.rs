//! Domains: the sources, policy and reader that claims are decided on. Nothing here knows of a ledger.
//!
//! Start at [`Loader::load`], which reads a folder and builds a [`Domain`]. Its [`Basis`] masks a [`Submission`], and
//! [`Domain::find`] checks the claims. [`freeze`] seals one with its engine, and a [`Standalone`] serves that.

mod basis;
mod build;
mod domain;
mod engine;
mod error;
mod files;
mod frozen;
mod loader;
mod policy;
mod reader;
mod source_file;
mod standalone;
mod submission;
mod tool_call;

pub use basis::{Basis, Origin};
pub use build::{Build, Knowledge};
pub use domain::Domain;
pub use error::DomainError;
pub use files::{DomainFiles, MAX_DOMAIN_BYTES, MAX_DOMAIN_FILES, usual_place};
pub use frozen::{checked_binary, freeze, frozen_identity};
pub use loader::{Blueprint, Built, Fetch, Loader};
pub use policy::{doubts, read_expectations, read_policy};
pub use reader::NO_READER;
pub use source_file::{MAX_FILE_BYTES, SourceFile};
pub use standalone::{Standalone, Stated};
pub use submission::{
    Action, InlineSource, MAX_QUESTION_BYTES, MAX_SOURCE_BYTES, MAX_TEXT_BYTES, Submission,
};
pub use tool_call::{InFull, ToolCall};
