//! Platforms, as Go and the store name them.

use std::{env::consts, fmt, str::FromStr};

use anyhow::{Error, Result, bail};

/// An operating system and a CPU.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Platform {
    pub goos: &'static str,
    pub goarch: String,
}

impl Platform {
    /// Takes Rust's names or Go's.
    pub fn new(os: &'static str, arch: &str) -> Self {
        let (goos, goarch) = cliproxy_abi::name::go_platform(os, arch);
        Self { goos, goarch: goarch.to_owned() }
    }

    pub fn current() -> Self {
        Self::new(consts::OS, consts::ARCH)
    }

    pub fn extension(&self) -> &'static str {
        match self.goos {
            "darwin" => ".dylib",
            "windows" => ".dll",
            _ => ".so",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.goos, self.goarch)
    }
}

/// A Rust target that the proxy runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub triple: String,
    pub platform: Platform,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(triple: &str) -> Result<Self> {
        let (arch, system) = triple.split_once('-').unwrap_or_default();
        let os = match (arch, system) {
            _ if system.contains("musl") => bail!(
                "the proxy's musl build loads no plugins; use {}",
                triple.replace("musl", "gnu")
            ),
            ("x86_64" | "aarch64", "unknown-linux-gnu") => "linux",
            ("x86_64" | "aarch64", "apple-darwin") => "darwin",
            ("x86_64" | "aarch64", "pc-windows-msvc" | "pc-windows-gnu") => "windows",
            ("x86_64" | "aarch64", "unknown-freebsd") => "freebsd",
            _ => bail!(
                "the store's targets are x86_64-unknown-linux-gnu, aarch64-unknown-linux-gnu, \
                 x86_64-apple-darwin, aarch64-apple-darwin and x86_64-pc-windows-msvc"
            ),
        };
        Ok(Self { triple: triple.to_owned(), platform: Platform::new(os, arch) })
    }
}

/// A release number such as `2.17` or `v7.2.140`, ordered by its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release([u32; 3]);

/// The glibc that the proxy's own Linux builds need.
pub const STORE_GLIBC: Release = Release([2, 17, 0]);

impl Release {
    /// With all three numbers, as upstream's tags have them.
    pub fn in_full(self) -> String {
        self.0.map(|number| number.to_string()).join(".")
    }
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.strip_prefix('v').unwrap_or(text).split('.').map(str::parse);
        match parts.collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor]) => Ok(Self([major, minor, 0])),
            Ok(&[major, minor, patch]) => Ok(Self([major, minor, patch])),
            _ => bail!("expected two or three numbers with dots between them"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [major, minor, 0] => write!(f, "{major}.{minor}"),
            [major, minor, patch] => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

impl serde::Serialize for Release {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
