//! Taking requests through each stage of their work together.
//!
//! A request runs through more code than a CPU's caches and branch predictors hold. So a busy server that takes one
//! request at a time from end to end finds all of that code cold, and one that takes many through a stage does not.

/// With more requests under way than this, some are probably at the same stage.
const CROWD: usize = 8;

/// Ends a stage. If many requests are `under_way`, the others that can run do so first.
pub async fn take_turns(under_way: usize) {
    if under_way > CROWD {
        tokio::task::yield_now().await;
    }
}
