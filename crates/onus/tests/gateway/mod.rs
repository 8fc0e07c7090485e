//! The gateway, between real clients and a scripted provider on loopback.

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
mod tools;
mod translation;
mod wire;
