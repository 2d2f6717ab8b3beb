//! The formats in the manifest, from those in the attribute.

const EVERY_CLIENT: [&str; 4] = ["chat-completions", "responses", "anthropic", "gemini"];

/// With none given, every client's own format, so that the host translates nothing.
pub(super) fn or_all(given: &'static [&'static str]) -> &'static [&'static str] {
    if given.is_empty() { &EVERY_CLIENT } else { given }
}

/// The host cannot translate from `responses`, but can from `codex`, which has the same events.
pub(super) fn needs_codex(output: &[&str]) -> bool {
    let has = |format: &&str| output.contains(format);
    has(&"responses") && !has(&"codex") && !EVERY_CLIENT.iter().all(has)
}

/// `codex` goes first, since a plugin's response translator makes the host believe that it can
/// translate any format, and it takes the first.
pub(super) fn outputs(given: &'static [&'static str]) -> Vec<&'static str> {
    let mut outputs = or_all(given).to_vec();
    if needs_codex(given) {
        outputs.insert(given.iter().take_while(|&&format| format != "responses").count(), "codex");
    }
    outputs
}
