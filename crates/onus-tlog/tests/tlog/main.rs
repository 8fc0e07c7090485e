//! The tree against RFC 6962's own definitions, and notes against their specifications.
#![cfg(test)]

mod notes;
mod proofs;
