//! One instance: its settings, its routes, and what it keeps beside its chain: tokens, domains and deployments.
//!
//! Start at [`Instance::open`]. Each module adds the methods for one kind of thing. Every change is recorded by the
//! instance's kernel, as an `admin_action` in the same commit.

mod admissions;
mod announcements;
mod backup;
mod deployments;
mod domain_changes;
mod domain_removal;
mod domains;
mod dossier;
mod error;
mod frozen;
mod in_memory;
mod instance;
mod lessons;
mod objects;
mod pace;
mod people;
mod policy_alone;
mod recovery;
mod register;
mod retention;
mod reviews;
mod routes;
mod settings;
mod tokens;
mod trial;
mod webhook;

pub use backup::back_up;
pub use deployments::Deployed;
pub use domain_changes::DomainBuilt;
pub use domains::{HostedDomain, PolicyVersion, StoredFile};
pub use dossier::{Dossier, ListedReview};
pub use error::{Conflict, InstanceError};
pub use frozen::FrozenPackage;
pub use instance::Instance;
pub use lessons::{Lessons, Taught, TaughtDomain};
pub use objects::{note_object, note_state};
pub use pace::count_call;
pub use people::Admission;
pub use recovery::Fork;
pub use reviews::Enrolment;
pub use routes::Routes;
pub use settings::{Settings, Storage};
pub use tokens::{Erasure, LOCAL_ISSUER, NewToken, Token, TokenRequest};
pub use trial::{Retrial, Trial};
pub use webhook::Webhook;
