//! An installed proxy: its config file and its plugin folder.

mod config;
mod folder;
mod stamp;
mod tabs;

pub use config::{Block, Config, Location};
pub use folder::{Folder, PluginFile};
pub use stamp::stamp;
