//! A comment that changes a config's content but not its meaning, so that the proxy reloads.

use std::{
    fs,
    io::{self, Seek, Write},
    path::Path,
};

use granit_parser::{Event, Parser, ScalarStyle};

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
    match kept.ends_with('\n') {
        true => format!("{mark}{kept}{comment}"),
        // The line break before the comment would become part of the value.
        false if ends_in_block_scalar(&kept) => format!("{mark}{comment}{kept}"),
        false => format!("{mark}{kept}{newline}{comment}"),
    }
}

fn ends_in_block_scalar(config: &str) -> bool {
    let events = Parser::new_from_str(config).map_while(Result::ok).map(|(event, _)| event);
    matches!(
        events.filter(Event::is_node).last(),
        Some(Event::Scalar { style: ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }, .. })
    )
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
            ("a: |\n  b\nc: 1", "a: |\n  b\nc: 1\n#\n"),
            ("a: |\n  b", "#\na: |\n  b"),
            ("\u{feff}a: >\n  b", "\u{feff}#\na: >\n  b"),
            ("a: |+\n  b\n  ", "#\na: |+\n  b\n  "),
        ] {
            let twice = stamped(&stamped(config, "first"), "x");
            assert_eq!(twice, expected.replace('#', &format!("{STAMP}x")));
        }
    }
}
