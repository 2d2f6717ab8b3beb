//! What a library's file says about it, without running it.

use anyhow::{Context, Result, bail, ensure};
use cliproxy_abi::INIT_SYMBOL;
use object::{
    BinaryFormat, FileFlags, ImportFlags, Object, ObjectKind,
    read::macho::{FatArch, MachOFatFile32},
};

use crate::platform::{Platform, Release};

pub struct Library {
    pub platform: Platform,
    /// The oldest glibc that has every symbol it imports.
    pub glibc: Option<Release>,
    /// The libraries that it links.
    pub needs: Vec<String>,
    pub exports: Vec<String>,
}

impl Library {
    /// Of a universal macOS library, reads the part for `wanted` if there is one.
    pub fn parse(content: &[u8], wanted: &Platform) -> Result<Self> {
        let Ok(universal) = MachOFatFile32::parse(content) else {
            return Self::parse_single(content);
        };
        let parts = universal.arches().iter();
        let part = parts.max_by_key(|part| on("darwin", part.architecture()) == *wanted);
        Self::parse_single(part.context("it is an empty universal binary")?.data(content)?)
    }

    fn parse_single(content: &[u8]) -> Result<Self> {
        let file = object::File::parse(content).context("it is not a whole shared library")?;
        ensure!(file.kind() == ObjectKind::Dynamic, "it is not a shared library");
        let os = match (file.format(), file.flags()) {
            (BinaryFormat::MachO, _) => "darwin",
            (BinaryFormat::Pe, _) => "windows",
            (_, FileFlags::Elf { os_abi: object::elf::ELFOSABI_FREEBSD, .. }) => "freebsd",
            _ => "linux",
        };
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();

        let mut glibc = None;
        for import in file.imports()? {
            if let ImportFlags::Elf { version: Some(version), .. } = import?.flags() {
                let release = version.strip_prefix(b"GLIBC_").and_then(|v| text(v).parse().ok());
                glibc = glibc.max(release);
            }
        }
        let mut exports = Vec::new();
        for export in file.exports()? {
            if let Some(name) = export?.name().into_name() {
                // Mach-O puts an underscore before every C name.
                let bare = name.strip_prefix(b"_").filter(|_| os == "darwin");
                exports.push(text(bare.unwrap_or(name)));
            }
        }
        exports.sort();
        let needs = file.import_libraries()?.map(|library| Ok(text(library?.name())));
        let needs = needs.collect::<Result<_>>()?;
        Ok(Self { platform: on(os, file.architecture()), glibc, needs, exports })
    }

    /// Fails if no proxy at all could load it.
    pub fn check_plugin(&self) -> Result<()> {
        ensure!(
            self.exports.iter().any(|name| name == INIT_SYMBOL),
            "it does not export `{INIT_SYMBOL}`, so it is not a plugin; in Rust, an attribute such \
             as #[scheduler] on a struct adds the export"
        );
        ensure!(
            !self.needs.iter().any(|name| name == "libc.so" || name.contains("musl")),
            "it is linked against musl, and only the proxy's glibc build loads plugins"
        );
        Ok(())
    }

    /// Fails if a proxy on this platform, with this glibc, could not load it.
    pub fn check(&self, platform: &Platform, glibc: Option<Release>) -> Result<()> {
        ensure!(self.platform == *platform, "it is built for {}, not {platform}", self.platform);
        self.check_plugin()?;
        if let (Some(needed), Some(present)) = (self.glibc, glibc)
            && needed > present
        {
            bail!(
                "it needs glibc {needed}, which is newer than {present}; `cargo cliproxy build \
                 --release --target TRIPLE` builds for an old glibc"
            );
        }
        Ok(())
    }
}

fn on(os: &'static str, architecture: object::Architecture) -> Platform {
    Platform::new(os, &format!("{architecture:?}").to_lowercase())
}
