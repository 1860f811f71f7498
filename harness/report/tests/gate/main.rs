//! The gate's decision and its reports, on small built evidence.

mod baseline;
mod build;
mod decision;
mod formats;
mod policy;
