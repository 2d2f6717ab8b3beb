//! One module for each verb.

pub mod build;
pub mod call;
pub mod compare;
pub mod doctor;
pub mod inspect;
pub mod install;
pub mod new;
pub mod package;
