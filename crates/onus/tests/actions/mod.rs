//! Tool calls, totals and reviews, through a kernel whose clock the test sets. The built binary audits each chain.

mod audit;
mod gate;
mod report;
pub(crate) mod rig;
mod totals;
