//! `onus mcp`, with the test as both its client and its server, so that it sees the very bytes. The official SDK is
//! on both sides in `tests/mcp`.

mod calls;
mod drafts;
mod endings;
mod relaying;
mod rig;
