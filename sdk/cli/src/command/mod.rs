//! One module for each verb.

pub mod build;
pub mod call;
pub mod compare;
pub mod dev;
pub mod doctor;
pub mod host;
pub mod inspect;
pub mod install;
pub mod new;
pub mod package;
