//! The baton that the versions of one plugin in one process pass on. A login command, or a second
//! proxy on the same folder, is no successor.

use crate::error::Result;
use crate::host::Context;
use crate::state::baton::Baton;

pub(super) struct Succession {
    pub baton: Baton,
    #[cfg(target_os = "linux")]
    _files: [std::fs::File; 2],
}

/// The files are in memory, out of reach of cleaners and other users. That also suits containers,
/// whose folders are often read-only, or shared between proxies with the same process id.
#[cfg(target_os = "linux")]
impl Succession {
    pub fn join(cx: &Context) -> Result<Self> {
        use crate::ffi::memory_file;

        let home = cx.data_dir().map(|folder| folder.as_os_str().as_encoded_bytes());
        let home = home.unwrap_or(cx.plugin_id().as_bytes());
        // FNV-1a, since versions built by different compilers must agree on the name.
        let hash = home.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        let open = |part| memory_file::open(&format!("cliproxy-{hash:x}.{part}"));
        let files = [open("lock")?, open("queue")?];
        let [held, wanted] = files.each_ref().map(memory_file::path);
        Ok(Self { baton: Baton { held, wanted }, _files: files })
    }

    pub fn discard(&self) {}
}

#[cfg(not(target_os = "linux"))]
impl Succession {
    pub fn join(cx: &Context) -> Result<Self> {
        let name = format!("process-{}", std::process::id());
        Ok(Self { baton: Baton::new(&cx.data_dir()?.join(name)) })
    }

    /// Removes the files, once nobody will use them again.
    pub fn discard(&self) {
        for path in [&self.baton.held, &self.baton.wanted] {
            // Another instance may have been first.
            let _ = std::fs::remove_file(path);
        }
    }
}
