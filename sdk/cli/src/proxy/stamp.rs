//! A comment that changes a config's content but not its meaning, so that the proxy reloads.

use std::{
    fs,
    io::{self, Seek, Write},
    path::Path,
};

use crate::yaml;

const STAMP: &str = "# cargo cliproxy installed ";

/// The proxy watches the file itself, so a rename would not do.
pub fn stamp(config: &Path, name: &str) -> io::Result<()> {
    let mut file = fs::File::options().read(true).write(true).open(config)?;
    let old = io::read_to_string(&file)?;
    let new = stamped(&old, name);
    // Only what differs is written, so a comment at the end never puts the rest at risk.
    let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    file.seek(io::SeekFrom::Start(same as u64))?;
    file.write_all(&new.as_bytes()[same..])?;
    file.set_len(new.len() as u64)
}

fn stamped(config: &str, name: &str) -> String {
    let (mark, text) = config.split_at(if config.starts_with('\u{feff}') { 3 } else { 0 });
    let kept: String = text.split_inclusive('\n').filter(|it| !it.starts_with(STAMP)).collect();
    let newline = if kept.contains("\r\n") { "\r\n" } else { "\n" };
    let comment = format!("{STAMP}{name}{newline}");
    let last = format!("{kept}{}{comment}", if kept.ends_with('\n') { "" } else { newline });
    // The line break before the comment would become part of a `|` or `>` scalar that ends the file.
    match values(&last) == values(&kept) {
        true => format!("{mark}{last}"),
        false => format!("{mark}{comment}{kept}"),
    }
}

fn values(config: &str) -> Option<Vec<String>> {
    Some(yaml::parse(config).ok()??.values().into_iter().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comment_changes_no_value_and_replaces_the_last_one() {
        for (config, expected) in [
            ("a: 1", "a: 1\n#\n"),
            ("\u{feff}a: 1\r\n", "\u{feff}a: 1\r\n#\r\n"),
            ("a: |\n  b\n", "a: |\n  b\n#\n"),
            ("a: |+\n  b\n\n", "a: |+\n  b\n\n#\n"),
            ("a: |-\n  b", "a: |-\n  b\n#\n"),
            ("a: |\n  b", "#\na: |\n  b"),
            ("\u{feff}a: >\n  b", "\u{feff}#\na: >\n  b"),
            ("a: |+\n  b\n  ", "#\na: |+\n  b\n  "),
        ] {
            let twice = stamped(&stamped(config, "first"), "x");
            assert_eq!(twice, expected.replace('#', &format!("{STAMP}x")));
        }
    }
}
