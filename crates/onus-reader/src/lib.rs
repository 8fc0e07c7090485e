//! DeBERTa-v3 entailment, in process, on the CPU.
//!
//! A pair's reading is the same bits with every instruction set, thread count and batch, so an
//! auditor can replay it on another machine. It never uses the network: `onus-hub` downloads models.
//!
//! Start at [`Model`], which reads, and [`ModelFiles`], which finds a model. `network.rs` has the forward pass.
//!
//! ```
//! use onus_claims::{Pair, Reader};
//! use onus_reader::{Model, ModelFiles};
//!
//! let files = ModelFiles::locate("tests/tiny-model", None)?; // or a name in the Hugging Face cache
//! let model = Model::load(&files)?;
//! let readings = model.read(&[Pair { passage: "The fee is waived.", claim: "There is no fee." }])?;
//! assert!(readings[0].is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attention;
mod batching;
mod cache;
mod checkpoint;
mod config;
mod digest;
mod error;
mod files;
mod layers;
mod math;
mod matrix;
mod model;
mod network;
mod pins;
mod quantised;
mod remembering;
#[expect(unsafe_code, reason = "vector instructions that are chosen at run time")]
mod simd;
mod tokenizer;

pub use batching::Batching;
pub use cache::is_commit;
pub use digest::Digesting;
pub use error::{Missing, ModelError};
pub use files::ModelFiles;
pub use model::Model;
pub use pins::{BASE_MODEL, DEFAULT_MODEL, SMALL_MODEL};
pub use remembering::Remembering;
pub use simd::InstructionSet;

/// The version of the tokenising and arithmetic. A change that can alter one bit of a reading raises it.
pub const SEMANTICS_VERSION: u32 = 2;
