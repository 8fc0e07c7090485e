//! Σ_pol, the language that routing policies are written in.
//!
//! A term is JSON. [`Schema::admit`] checks it and compiles it to its normal form, once; the result
//! has an identity that every conforming host agrees on, and can be evaluated any number of times.
//! Start at `signature` for the operations, then `admission` and `evaluate`.
//!
//! ```
//! use onus_json::Node;
//! use onus_sigma::{Candidate, Context, Population, Schema, State};
//! use serde_json::json;
//!
//! let term = json!(["policy", ["cmp", "price_in", "le", 5], ["neg", ["field", "price_in"]],
//!                   ["argmax"], ["id"], ["always", {"action": "next_candidate"}]]);
//! let policy = Schema::default().admit_policy(&Node::root(&term))?;
//!
//! let priced = |price| Candidate { price_in: Some(price), ..Candidate::default() };
//! let routes = Population::new(vec![priced(3.0), priced(9.0), priced(1.0)], &State::default());
//! let plan = policy.rank(&routes, &Context::default());
//!
//! assert_eq!(plan.ordered.iter().map(|route| route.index).collect::<Vec<_>>(), [2, 0]);
//! assert_eq!(plan.rejected[0].reason.to_string(), "cmp:price_in:le");
//! # Ok::<(), onus_json::Fault>(())
//! ```

mod admission;
mod context;
mod encoding;
mod evaluate;
mod fail_plan;
mod field;
mod normal_form;
mod population;
mod prng;
mod profile;
mod schema;
mod signature;
mod term;

pub use admission::{MAX_DEPTH, MAX_NODES};
pub use context::{Context, Request, Requirements, ResponseFormat};
pub use encoding::Encoding;
pub use evaluate::{Plan, Ranked, Reason, Rejected};
pub use fail_plan::Action;
pub use population::{Averages, Candidate, Offer, Population, State};
pub use schema::{Params, Schema};
pub use term::{Envelope, Policy, Sort, Term};

/// The version of the language, which prefixes every encoding.
pub const SEMANTICS_VERSION: &str = "sigma-pol/v2";
