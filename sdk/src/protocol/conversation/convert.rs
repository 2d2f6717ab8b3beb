//! Writing a request for an upstream.

use bytes::Bytes;

use super::edit::repairing;
use super::request::Request;
use super::signature::WRAPPED;
use super::{ClientTools, Conversation, Effort, RequestDialect, unknown_format};
use crate::error::Result;
use crate::protocol::dialect::dialect;
use crate::protocol::json::{Output, Tree};
use crate::types::{Body, Edit, Format};

/// The upstream that a request is written for.
#[derive(Clone, Debug)]
#[must_use]
pub struct Target {
    pub(crate) format: Format,
    pub(crate) model: String,
    pub(crate) is_stream: bool,
    pub(crate) effort: Option<Effort>,
    pub(crate) is_count: bool,
    pub(crate) is_compaction: bool,
    /// The client reads a chat stream as it is, so whether it ends with usage is its own choice.
    pub(crate) has_chat_client: bool,
}

impl Target {
    /// An upstream that speaks `format`, and its name for the model. It is asked for a whole reply.
    pub fn new(format: Format, model: &str) -> Self {
        Self {
            format,
            model: model.into(),
            is_stream: false,
            effort: None,
            is_count: false,
            is_compaction: false,
            has_chat_client: false,
        }
    }

    /// Whether to ask for a stream. Gemini takes this, and the model, from the URL instead.
    pub fn streamed(self, is_stream: bool) -> Self {
        Self { is_stream, ..self }
    }

    /// Overrides the client's reasoning effort, as `model(high)` does. `None` keeps it.
    pub fn effort(self, effort: Option<Effort>) -> Self {
        Self { effort, ..self }
    }

    /// Writes the body of the format's route that counts tokens.
    pub fn counting(self) -> Self {
        Self { is_count: true, ..self }
    }

    /// For a request to `responses/compact`: another format's model is asked for a summary.
    pub fn compacting(self) -> Self {
        Self { is_compaction: true, ..self }
    }

    /// Sets the model and the stream flag, in a format that has them in the body.
    pub(crate) fn aim(&self, edit: Edit) -> Edit {
        let edit = edit.set("model", &self.model);
        if self.is_stream { edit.set("stream", true) } else { edit.remove("stream") }
    }

    /// The major and minor version in the model's name, if it is of this family. Each vendor's rules
    /// change between generations, and only the name tells which one an upstream is.
    pub(crate) fn version_of(&self, family: &str) -> Option<(u32, u32)> {
        let (_, rest) = self.model.split_once(family)?;
        let number = |piece: &str| {
            let digits = piece.trim_end_matches(char::is_alphabetic);
            // Longer numbers are dates or sizes.
            digits.parse().ok().filter(|_| digits.len() <= 2 && !piece.ends_with('b'))
        };
        let mut pieces =
            rest.split(['-', '.', '@', ':']).skip_while(|piece| number(piece).is_none());
        Some((number(pieces.next()?)?, pieces.next().and_then(number).unwrap_or(0)))
    }
}

/// A request as its upstream wants it.
#[derive(Clone)]
pub struct Converted {
    pub(crate) body: Bytes,
    pub(crate) tools: ClientTools,
}

impl Converted {
    /// The body to send.
    pub fn body(&self) -> &Bytes {
        &self.body
    }
}

impl std::fmt::Debug for Converted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Converted({} bytes)", self.body.len())
    }
}

/// Writes a request in another format, or gives a 400 that names what that cannot express.
///
/// If the format is the same, only the model, the stream flag and the effort change.
///
/// ```
/// use cliproxy_sdk::protocol::{Target, convert};
/// use cliproxy_sdk::{Body, Format};
///
/// let body = Body::from(r#"{"model":"any","input":"Hi"}"#);
/// let converted = convert(&Format::Responses, &body, &Target::new(Format::ChatCompletions, "small"))?;
/// assert_eq!(converted.body(), r#"{"model":"small","messages":[{"role":"user","content":"Hi"}]}"#);
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
pub fn convert(from: &Format, body: &Body, to: &Target) -> Result<Converted> {
    match is_same_dialect(from, &to.format) {
        true => dialect!(from, D => pass_through::<D>(body, to), name => Err(unknown_format(name))),
        false => translate(Conversation::parse(from, body)?.request, body.len(), to),
    }
}

impl Conversation<'_> {
    /// Writes it, with any changes, for an upstream. See [`convert`].
    pub fn write(&self, to: &Target) -> Result<Converted> {
        match &self.source {
            Some((format, body)) if is_same_dialect(format, &to.format) => {
                convert(format, &self.edit()?.apply(body)?.into(), to)
            }
            source => translate(
                self.request.clone(),
                source.as_ref().map_or(0, |source| source.1.len()),
                to,
            ),
        }
    }
}

pub(crate) fn is_same_dialect(one: &Format, other: &Format) -> bool {
    let id = |format: &Format| dialect!(format, D => Some(std::any::TypeId::of::<D>()), _ => None);
    id(one) == id(other)
}

fn translate(mut request: Request, source_len: usize, to: &Target) -> Result<Converted> {
    let mut out = Output::with_capacity(source_len + source_len / 8 + 512);
    let tools = dialect!(&to.format, D => {
        let tools = request.prepare(to, D::is_valid_call_id)?;
        D::write_request(request, to, &mut out)?;
        tools
    }, name => return Err(unknown_format(name)));
    Ok(Converted { body: out.finish().into(), tools })
}

fn pass_through<D: RequestDialect>(body: &Body, to: &Target) -> Result<Converted> {
    let mut edit = Edit::new();
    if memchr::memmem::find(body.bytes()?, WRAPPED.as_bytes()).is_some() {
        let tree = Tree::parse(body.text()?, D::SHALLOW)?;
        edit = repairing(tree.root(), D::read_request(tree.root())?.repairs)?;
    }
    Ok(Converted { body: D::retarget(edit, body, to)?.apply(body)?, tools: ClientTools::default() })
}
