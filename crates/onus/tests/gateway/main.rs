//! The gateway, between real clients and a scripted provider on loopback.
#![cfg(test)]

#[path = "../command/forger.rs"]
#[expect(dead_code, reason = "packages are forged in the other target")]
mod forger;
#[path = "../support/mod.rs"]
mod support;

mod audit;
mod backtest;
mod budgets;
mod costs;
mod endings;
mod endpoints;
mod failover;
mod guard;
mod objects;
mod provider;
mod rig;
mod routing;
mod streams;
mod translation;
mod wire;
