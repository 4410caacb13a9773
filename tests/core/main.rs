//! The rules of the core, each held by tests that drive a real [`fencelog::Engine`] over a store in memory.

#![cfg(not(target_arch = "wasm32"))]

mod calls;
mod member;
mod notation;
#[path = "../rig/mod.rs"]
mod rig;
mod tab;

mod backups;
mod changed;
mod clocks;
mod compaction;
mod compression;
mod conditions;
mod damage;
mod deferred;
mod errors;
mod format;
mod full_store;
mod housekeeping;
mod identity;
mod index;
mod isolation;
mod journal;
mod lifecycle;
mod limits;
mod migration;
mod mirrors;
mod nonsense;
mod offsets;
mod once;
mod ownership;
mod reading;
mod repair;
mod retention;
mod sequences;
mod sessions;
mod topics;
mod transactions;
