//! What leaves an instance: anchors and exports.

mod exports;
mod folder;
mod openssl_ts;
mod oscal_schema;
mod other_tlogs;
mod outage;
mod restoring;
mod scene;
mod seaweedfs;
mod settings;
mod witnesses;
