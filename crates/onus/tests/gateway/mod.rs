//! The gateway, between real clients and a scripted provider on loopback.

mod adapting;
mod audit;
mod backtest;
mod budgets;
mod companions;
mod costs;
mod endings;
mod endpoints;
mod failover;
mod guard;
mod objects;
mod provider;
mod providers;
mod rig;
mod routing;
mod state;
mod streams;
mod tools;
mod translation;
mod wire;
