//! The only match on [`Format`](crate::Format). A fifth format is one folder and one arm.

/// Evaluates `$known` with `$dialect` as the type that implements the format's traits, or `$custom`
/// with the name of a format that the SDK does not know.
///
/// A trait object would link every reader and writer into a plugin that calls one of them.
macro_rules! dialect {
    ($format:expr, $dialect:ident => $known:expr, $name:pat => $custom:expr $(,)?) => {
        match $format {
            $crate::Format::ChatCompletions => {
                type $dialect = $crate::protocol::chat::Chat;
                $known
            }
            $crate::Format::Responses | $crate::Format::Codex => {
                type $dialect = $crate::protocol::responses::Responses;
                $known
            }
            $crate::Format::Anthropic => {
                type $dialect = $crate::protocol::anthropic::Anthropic;
                $known
            }
            $crate::Format::Gemini => {
                type $dialect = $crate::protocol::gemini::Gemini;
                $known
            }
            $crate::Format::Custom($name) => $custom,
        }
    };
}
pub(crate) use dialect;
