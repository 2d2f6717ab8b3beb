//! Tabs that YAML allows and the proxy's parser refuses: in the margin of a comment or of an empty
//! line, before a value on its own line, and after a list's dash.

use std::ops::Range;

use anyhow::{Result, bail};
use granit_parser::{Event, Parser, ScalarStyle};

use crate::yaml::TAB;

pub fn check(source: &str) -> Result<()> {
    let (free, plain_ends) = spans(source);
    let (mut start, mut previous) = (0, "");
    for (line, number) in source.split_inclusive('\n').zip(1..) {
        let text = line.trim_start_matches([' ', '\t', '-']);
        if let Some(column) = line[..line.len() - text.len()].find('\t') {
            let (before, after) = source.split_at(start + column);
            let is_free = free.iter().any(|span| span.contains(&before.len()));
            let ends_a_value = plain_ends.contains(&before.trim_end().len())
                && column > previous.len() - previous.trim_start().len();
            let joins_comments =
                before.trim_end().lines().last().is_some_and(|it| it.contains('#'))
                    && after.trim_start().starts_with('#');
            if !(is_free || ends_a_value || joins_comments) {
                bail!("line {number}: {TAB}");
            }
        }
        start += line.len();
        previous = if line.trim().is_empty() { previous } else { line };
    }
    Ok(())
}

/// The bytes inside scalars and brackets, where tabs are free, and where each plain scalar ends.
fn spans(source: &str) -> (Vec<Range<usize>>, Vec<usize>) {
    let (mut free, mut plain_ends, mut open) = (Vec::new(), Vec::new(), Vec::new());
    for (event, span) in Parser::new_from_str(source).map_while(Result::ok) {
        let [start, end] = [span.start, span.end].map(|at| at.byte_offset().unwrap_or(0));
        match event {
            Event::Scalar { style, .. } => {
                free.push(start..end);
                plain_ends.extend(matches!(style, ScalarStyle::Plain { .. }).then_some(end));
            }
            Event::MappingStart { .. } | Event::SequenceStart { .. } => open.push(start),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let bracket = open.pop().filter(|&start| source[start..].starts_with(['[', '{']));
                free.extend(bracket.map(|start| start..end));
            }
            _ => {}
        }
    }
    (free, plain_ends)
}

#[cfg(test)]
mod tests {
    use super::check;

    /// Each was tried on v7.2.140.
    #[test]
    fn tabs_are_refused_only_where_the_proxy_refuses_them() {
        for refused in ["a:\n\t# b\n  c: 1", "a: 1\n\t\nb: 2", "a:\n  -\tb", "a:\n  \t'b'"] {
            let error = check(refused).unwrap_err().to_string();
            assert_eq!(error, "line 2: it is indented with a tab; use spaces");
        }
        for taken in [
            "a:\t1",
            "a: |\n  b\n  \tc\n",
            "a: |\n  b\n  \t\nc: 1",
            "a: [\n  \tb]",
            "a: 'b\n \tc'",
            "a: 1\n \t\nb: 2",
            "# a\n\t# b\nc: 1",
        ] {
            assert!(check(taken).is_ok(), "{taken:?}");
        }
    }
}
