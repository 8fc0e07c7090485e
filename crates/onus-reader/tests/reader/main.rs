//! The reader through its public API.
#![cfg(test)]

mod bad_files;
mod pytorch;
mod reading;
mod sharing;
mod tiny;
