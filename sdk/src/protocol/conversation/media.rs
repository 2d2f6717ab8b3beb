//! Parts that are not text.

use std::{borrow::Cow, fmt};

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use http::StatusCode;
use serde::Deserialize;

use super::request::{Block, inexpressible, quoted};
use super::signature::standard_base64;
use crate::error::{Error, Result};
use crate::protocol::json::{Escaped, Json, Output};
use crate::types::unusable;

/// A part that is not text, as the request's format has it.
#[derive(Clone)]
pub struct Attachment<'a> {
    kind: Cow<'a, str>,
    json: &'a str,
    pub(crate) meaning: Meaning<'a>,
}

/// What an attachment is to another format.
#[derive(Clone)]
pub(crate) enum Meaning<'a> {
    Media(Media<'a>),
    Text(Escaped<'a>),
    /// A vendor's note of work that it did itself, which only it can read.
    Record,
    Unknown,
}

impl<'a> Attachment<'a> {
    pub(crate) fn block(kind: Cow<'a, str>, json: Json<'_, 'a>, meaning: Meaning<'a>) -> Block<'a> {
        Block::Attachment(Box::new(Self { kind, json: json.source(), meaning }))
    }

    /// The format's name for it, such as `image_url`, `input_file`, `image` or `inlineData`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The image, sound, video or document that it is, the same in every format.
    pub fn media(&self) -> Option<&Media<'a>> {
        match &self.meaning {
            Meaning::Media(media) => Some(media),
            _ => None,
        }
    }

    /// Parses the whole part.
    pub fn json<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(self.json).map_err(|error| unusable("a part of a message", &error))
    }

    /// The media that a writer is to write.
    pub(crate) fn convertible(&self) -> Result<&Media<'a>> {
        match self.media() {
            Some(Media { source: Source::FileId(_), .. }) => {
                Err(inexpressible("a file that is stored with another vendor"))
            }
            Some(media) => Ok(media),
            None => Err(inexpressible(format_args!("a part of type {}", quoted(&self.kind)))),
        }
    }
}

impl fmt::Debug for Attachment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// What kind of [`Media`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MediaKind {
    /// An image.
    Image,
    /// A sound.
    Audio,
    /// A video.
    Video,
    /// A PDF or any other file.
    Document,
}

/// An image, a sound, a video or a document. It has one of [bytes](Self::bytes), a [URL](Self::url)
/// and a [file id](Self::file_id).
///
/// ```
/// use cliproxy_sdk::{Body, Conversation, Format, Part};
///
/// let body = Body::from(r#"{"contents":[{"parts":[{"inlineData":{"mimeType":"image/png","data":"_w=="}}]}]}"#);
/// let conversation = Conversation::parse(&Format::Gemini, &body)?;
/// let Part::Attachment(image) = &conversation.messages()[0].parts()[0] else { panic!() };
/// assert_eq!(image.media().unwrap().bytes()?, Some(vec![255]));
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Media<'a> {
    kind: MediaKind,
    mime_type: Cow<'a, str>,
    pub(crate) source: Source<'a>,
    pub(crate) file_name: Cow<'a, str>,
    /// OpenAI's hint of an image's resolution.
    pub(crate) detail: Cow<'a, str>,
}

#[derive(Clone)]
pub(crate) enum Source<'a> {
    /// In either alphabet.
    Base64(Cow<'a, str>),
    Url(Cow<'a, str>),
    FileId(Cow<'a, str>),
}

impl<'a> Media<'a> {
    /// The MIME type decides the kind, and `kind` does if there is none.
    pub(crate) fn new(kind: MediaKind, mime_type: Cow<'a, str>, source: Source<'a>) -> Self {
        let kind = match mime_type.split('/').next() {
            Some("image") => MediaKind::Image,
            Some("audio") => MediaKind::Audio,
            Some("video") => MediaKind::Video,
            _ => kind,
        };
        Self { kind, mime_type, source, file_name: "".into(), detail: "".into() }
    }

    /// A link, or a `data:` URL.
    pub(crate) fn at(kind: MediaKind, url: Cow<'a, str>) -> Self {
        fn split(url: &str) -> Option<(&str, &str)> {
            let (head, data) = url.strip_prefix("data:")?.split_once(',')?;
            Some((head.strip_suffix(";base64")?.split(';').next()?, data))
        }
        let inline = match &url {
            Cow::Borrowed(url) => split(url).map(|(mime, data)| (mime.into(), data.into())),
            Cow::Owned(url) => {
                split(url).map(|(mime, data)| (mime.to_owned().into(), data.to_owned().into()))
            }
        };
        match inline {
            Some((mime_type, data)) => Self::new(kind, mime_type, Source::Base64(data)),
            None => Self::new(kind, "".into(), Source::Url(url)),
        }
    }

    /// What kind it is.
    pub fn kind(&self) -> MediaKind {
        self.kind
    }

    /// Its MIME type, if the client named one.
    pub fn media_type(&self) -> Option<&str> {
        Some(&*self.mime_type).filter(|name| !name.is_empty())
    }

    /// Its file name or title.
    pub fn file_name(&self) -> Option<&str> {
        Some(&*self.file_name).filter(|name| !name.is_empty())
    }

    /// Its content in standard, padded base64, if that is in the request.
    pub fn base64(&self) -> Option<Cow<'_, str>> {
        let Source::Base64(data) = &self.source else { return None };
        let mut standard = standard_base64(data);
        if standard.len() % 4 > 1 && !standard.contains(['\n', '=']) {
            let padding = &"=="[standard.len() % 4 - 2..];
            standard.to_mut().push_str(padding);
        }
        Some(standard)
    }

    /// Its content, if that is in the request. Bad base64 is a 400.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        let decoded = self.base64().map(|data| STANDARD_PAD_INDIFFERENT.decode(&*data));
        decoded.transpose().map_err(|_| Error::new(StatusCode::BAD_REQUEST, "a file is not base64"))
    }

    /// Where to fetch it.
    pub fn url(&self) -> Option<&str> {
        match &self.source {
            Source::Url(url) => Some(url),
            _ => None,
        }
    }

    /// Its name among the files that the client has uploaded to its vendor.
    pub fn file_id(&self) -> Option<&str> {
        match &self.source {
            Source::FileId(id) => Some(id),
            _ => None,
        }
    }

    /// The content of a text file, which most vendors take only as text.
    pub(crate) fn text(&self) -> Option<String> {
        let is_text = self.mime_type.starts_with("text/") || self.mime_type == "application/json";
        String::from_utf8(is_text.then(|| self.bytes().ok())???).ok()
    }

    /// Writes its link, or its content as a `data:` URL.
    pub(crate) fn write_url(&self, out: &mut Output) {
        match self.base64() {
            Some(data) => {
                out.raw("\"data:").inside_string(&self.mime_type).raw(";base64,");
                out.inside_string(&data).raw("\"")
            }
            None => out.string(self.url().unwrap_or_default()),
        };
    }

    /// The 400 for a format that has no place for it.
    pub(crate) fn refused(&self) -> Error {
        let kind = format!("{:?}", self.kind).to_lowercase();
        match self.source {
            Source::Base64(_) => {
                inexpressible(format_args!("{kind} input of type {}", quoted(&self.mime_type)))
            }
            _ => inexpressible(format_args!("{kind} input from a URL")),
        }
    }
}

impl fmt::Debug for Media<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Media").field("kind", &self.kind).finish_non_exhaustive()
    }
}
