//! The proxy from upstream's releases: downloaded, checked and cached by version.

use std::{
    env::{self, consts::EXE_SUFFIX},
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    files, output,
    platform::{Platform, Release},
};

const UPSTREAM: &str = "https://github.com/router-for-me/CLIProxyAPI/releases";

/// The cached program of this release, or of the newest.
pub fn program(wanted: Option<Release>) -> Result<PathBuf> {
    let cache = cache()?;
    let name = format!("cli-proxy-api{EXE_SUFFIX}");
    let cached = |version: Release| cache.join(version.in_full()).join(&name);
    if let Some(path) = wanted.map(cached).filter(|path| path.is_file()) {
        return Ok(path);
    }
    let base = env::var("CLIPROXY_RELEASES").unwrap_or_else(|_| UPSTREAM.into());
    let base = base.trim().trim_end_matches('/');
    let assets = |version: Release| format!("{base}/download/v{}", version.in_full());
    let listing = wanted.map_or_else(|| format!("{base}/latest/download"), assets);
    let checksums = fetch(&format!("{listing}/checksums.txt"), "--silent");
    let checksums = match (checksums, wanted) {
        (Err(error), None) => {
            let folders = fs::read_dir(&cache).into_iter().flatten().flatten();
            let versions = folders.filter_map(|it| it.file_name().to_str()?.parse().ok());
            let Some(newest) = versions.filter(|it| cached(*it).is_file()).max() else {
                return Err(error.context("there is no proxy here; name one in CLIPROXY_HOST"));
            };
            output::message("note", format_args!("{error}, so v{} is used", newest.in_full()));
            return Ok(cached(newest));
        }
        (checksums, _) => String::from_utf8_lossy(&checksums?).into_owned(),
    };

    let platform = Platform::current();
    let (version, archive, checksum) = listed(&checksums, &platform)
        .filter(|(version, ..)| wanted.is_none_or(|wanted| wanted == *version))
        .with_context(|| format!("the release has no build for {platform} that loads plugins"))?;
    if !cached(version).is_file() {
        output::status("Downloading", archive);
        let content = fetch(&format!("{}/{archive}", assets(version)), "--progress-bar")?;
        ensure!(
            files::sha256(&content).eq_ignore_ascii_case(checksum),
            "{archive} does not match the release's checksum, so it is not used"
        );
        let program = unpack(archive, &content, &name);
        let program = program.with_context(|| format!("cannot unpack {archive}"))?;
        install(&cached(version), &program)?;
    }
    Ok(cached(version))
}

fn cache() -> Result<PathBuf> {
    let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].into_iter().filter_map(env::var_os);
    let root = named.map(PathBuf::from).find(|path| path.is_absolute());
    let root = root.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(root.context("there is no home folder; set XDG_CACHE_HOME")?.join("cliproxy").join("hosts"))
}

/// The version, name and checksum of a platform's archive. A `no-plugin` one ends differently.
fn listed<'a>(checksums: &'a str, platform: &Platform) -> Option<(Release, &'a str, &'a str)> {
    let cpu = if platform.goarch == "arm64" { "aarch64" } else { &platform.goarch };
    let kind = if platform.goos == "windows" { "zip" } else { "tar.gz" };
    let end = format!("_{}_{cpu}.{kind}", platform.goos);
    checksums.lines().find_map(|line| {
        let (checksum, name) = line.trim().split_once(' ')?;
        // `sha256sum` marks a file that it read as binary.
        let name = name.trim_start_matches([' ', '*']);
        let version = name.strip_prefix("CLIProxyAPI_")?.strip_suffix(&end)?;
        Some((version.parse().ok()?, name, checksum))
    })
}

/// Every system has curl, which knows the machine's proxies and certificates. A TLS library would
/// need a C compiler for each target.
fn fetch(url: &str, progress: &str) -> Result<Vec<u8>> {
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--location", "--show-error", "--connect-timeout", "10", progress]);
    if url.starts_with("https:") {
        curl.args(["--proto-redir", "=https"]);
    }
    let status =
        curl.arg("--output").arg(&file).arg("--url").arg(url).stdin(Stdio::null()).status();
    let status = status.context("cannot run curl, which downloads the proxy")?;
    // A mirror's address can hold a token.
    ensure!(status.success(), "cannot download {}", url.rsplit('/').next().unwrap_or_default());
    files::read(&file)
}

fn unpack(archive: &str, content: &[u8], name: &str) -> Result<Vec<u8>> {
    let mut program = Vec::new();
    if archive.ends_with(".zip") {
        zip::ZipArchive::new(io::Cursor::new(content))?.by_name(name)?.read_to_end(&mut program)?;
        return Ok(program);
    }
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(content)).entries()? {
        let mut entry = entry?;
        if entry.path()? == Path::new(name) {
            entry.read_to_end(&mut program)?;
            return Ok(program);
        }
    }
    bail!("it has no {name}")
}

/// The program gets its name last, so the cache never holds one that cannot run.
fn install(path: &Path, program: &[u8]) -> Result<()> {
    let draft = path.with_extension(std::process::id().to_string());
    files::write(&draft, program)?;
    #[cfg(unix)]
    fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    fs::rename(draft, path).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_platform_gets_its_build_that_loads_plugins() {
        let checksums = "a  CLIProxyAPI_7.3.0_darwin_aarch64.tar.gz\n\
            b  CLIProxyAPI_7.3.0_freebsd_aarch64_no-plugin.tar.gz\n\
            c  CLIProxyAPI_7.3.0_linux_amd64_no-plugin.tar.gz\n\
            d  CLIProxyAPI_7.3.0_linux_amd64.tar.gz\n\
            e *CLIProxyAPI_7.3.0_windows_amd64.zip\r\n";
        let sum = |os, cpu| listed(checksums, &Platform::new(os, cpu)).map(|(_, _, sum)| sum);
        assert_eq!(sum("macos", "aarch64"), Some("a"));
        assert_eq!(sum("freebsd", "aarch64"), None);
        assert_eq!(sum("linux", "x86_64"), Some("d"));
        assert_eq!(sum("windows", "x86_64"), Some("e"));
    }

    #[test]
    fn the_program_comes_out_of_a_zip() {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        zip.start_file("cli-proxy-api.exe", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(b"program").unwrap();
        let archive = zip.finish().unwrap().into_inner();
        assert_eq!(unpack("a.zip", &archive, "cli-proxy-api.exe").unwrap(), b"program");
    }
}
