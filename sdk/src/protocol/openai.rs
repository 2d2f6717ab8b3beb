//! What Chat Completions and Responses requests have in common.

use super::conversation::content::{self, cache_mark};
use super::conversation::media::{Meaning, Source};
use super::conversation::options::ResponseSchema;
use super::conversation::request::{Block, Declaration, Request, Turn, quoted};
use super::conversation::schema::Schema;
use super::json::{Escaped, Json, Output};
use super::{Attachment, Effort, Media, MediaKind, Role, Sampling, Target, ToolChoice, ToolKind};
use crate::error::Result;

pub(super) fn read_content<'a>(content: Json<'_, 'a>) -> Result<Vec<Block<'a>>> {
    content::blocks(content, |part, blocks| {
        let [kind, text, control] = part.fields(["type", "text", "cache_control"])?;
        let kind = kind.text()?;
        blocks.push(match &*kind {
            "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" => {
                let Some(text) = text.present() else { return Ok(()) };
                Block::Text(text.escaped()?)
            }
            _ => {
                let meaning = meaning(&kind, part).unwrap_or(Meaning::Unknown);
                Attachment::block(kind, part, meaning)
            }
        });
        blocks.extend(cache_mark(control).map(Block::CacheMark));
        Ok(())
    })
}

fn meaning<'a>(kind: &str, part: Json<'_, 'a>) -> Result<Meaning<'a>> {
    // Chat has the details under the type's name, and Responses in the part itself.
    let inner = part.get(kind)?;
    let details = if inner.is_object() { inner } else { part };
    let media_kind = match kind {
        "refusal" => return Ok(Meaning::Text(inner.escaped()?)),
        "image_url" | "input_image" => MediaKind::Image,
        "input_audio" | "audio_url" => MediaKind::Audio,
        "video_url" => MediaKind::Video,
        "file" | "input_file" => MediaKind::Document,
        _ => return Ok(Meaning::Unknown),
    };
    let [url, image_url, file_url, data, file_data, id, name, format, detail] =
        details.fields([
            "url",
            "image_url",
            "file_url",
            "data",
            "file_data",
            "file_id",
            "filename",
            "format",
            "detail",
        ])?;
    let mut media = if let Some(url) = url.or(image_url).or(file_url).present() {
        Media::at(media_kind, url.text()?)
    } else if let Some(data) = data.or(file_data).present() {
        match (data.text()?, &*format.text()?) {
            (url, _) if url.starts_with("data:") => Media::at(media_kind, url),
            (data, "") => Media::new(media_kind, "application/pdf".into(), Source::Base64(data)),
            (data, format) => {
                Media::new(media_kind, format!("audio/{format}").into(), Source::Base64(data))
            }
        }
    } else {
        Media::new(media_kind, "".into(), Source::FileId(id.required("file_id")?.text()?))
    };
    (media.file_name, media.detail) = (name.text()?, detail.text()?);
    Ok(Meaning::Media(media))
}

pub(super) fn read_tools<'a>(tools: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    for tool in tools.items()? {
        let [kind, function, custom, control] =
            tool.fields(["type", "function", "custom", "cache_control"])?;
        let [name, description, parameters, strict, format] = function
            .or(custom)
            .or(tool)
            .fields(["name", "description", "parameters", "strict", "format"])?;
        let mut declared = Declaration {
            name: name.text()?,
            description: description.escaped()?,
            schema: Schema::read(parameters),
            is_strict: strict.is_true(),
            cache_mark: cache_mark(control),
            origin: Some(tool.source()),
            ..Declaration::default()
        };
        match &*kind.text()? {
            "" | "function" => {}
            "custom" => {
                declared.kind = ToolKind::Custom;
                declared.notes.extend(grammar(format)?);
            }
            "tool_search" if tool.get("execution")?.is("client") => {
                (declared.kind, declared.name) = (ToolKind::Search, "tool_search".into());
            }
            "namespace" => {
                let first = request.tools.len();
                read_tools(tool.get("tools")?, request)?;
                for member in
                    request.tools[first..].iter_mut().filter(|member| member.namespace.is_empty())
                {
                    member.namespace = declared.name.clone();
                }
                // Said once for the group, as the client said it.
                let about = Some(declared.description).filter(|about| !about.is_empty());
                request
                    .tools
                    .iter_mut()
                    .skip(first)
                    .take(1)
                    .for_each(|tool| tool.notes.extend(about.clone()));
                continue;
            }
            // The vendor's search loads deferred tools, and a conversion declares them all.
            "tool_search" => continue,
            kind if kind.starts_with("web_search") => {
                request.leniently(|request| {
                    request.web_search =
                        Some(content::strings(tool.get("filters")?.get("allowed_domains")?)?);
                    Ok(())
                });
                continue;
            }
            kind => {
                request.refuse(format_args!("a tool of type {}", quoted(kind)));
                continue;
            }
        }
        request.add_tool(declared);
    }
    Ok(())
}

fn grammar(format: Json) -> Result<Option<Escaped<'static>>> {
    let [syntax, definition] =
        format.get("grammar")?.or(format).fields(["syntax", "definition"])?;
    let Some(definition) = definition.present() else { return Ok(None) };
    let heading = Escaped::new(&format!("The input must match this {} grammar:", syntax.text()?));
    Ok(Some(Escaped::joined([&heading, &definition.escaped()?], "\n")))
}

/// Reads the settings that have the same names in both formats.
pub(super) fn read_options(body: Json, request: &mut Request) -> Result<()> {
    let [sampling @ .., parallel, choice] = body.fields([
        "top_p",
        "top_k",
        "seed",
        "presence_penalty",
        "frequency_penalty",
        "parallel_tool_calls",
        "tool_choice",
    ])?;
    let options = &mut request.options;
    content::sampling(sampling, &mut options.sampling)?;
    options.one_call_at_most = parallel.parse()? == Some(false);

    let named = |tool: Json| -> Result<(String, String)> {
        let [function, custom] = tool.fields(["function", "custom"])?;
        let [namespace, name] = function.or(custom).or(tool).fields(["namespace", "name"])?;
        Ok((namespace.text()?.into(), name.text()?.into()))
    };
    let mut mode = if choice.is_object() { choice.get("type")? } else { choice };
    if mode.is("allowed_tools") {
        let [inner, tools] = choice.get("allowed_tools")?.or(choice).fields(["mode", "tools"])?;
        options.allowed_tools = tools.items()?.map(named).collect::<Result<_>>()?;
        mode = inner;
    }
    options.tool_choice = match &*mode.text()? {
        "" | "auto" => ToolChoice::Auto,
        "none" => ToolChoice::None,
        "required" | "any" => ToolChoice::Required,
        "function" | "custom" => {
            let (namespace, name) = named(choice)?;
            options.chosen_namespace = namespace;
            ToolChoice::Tool(name)
        }
        kind if kind.starts_with("web_search") && request.tools.is_empty() => ToolChoice::Required,
        kind => {
            request.refuse(format_args!("a `tool_choice` of type {}", quoted(kind)));
            return Ok(());
        }
    };
    Ok(())
}

/// Reads chat's `response_format`, or the `text.format` of Responses.
pub(super) fn read_response_format<'a>(
    format: Json<'_, 'a>,
    request: &mut Request<'a>,
) -> Result<()> {
    let [kind, inner] = format.fields(["type", "json_schema"])?;
    let [schema, name, description, strict] =
        inner.or(format).fields(["schema", "name", "description", "strict"])?;
    match &*kind.text()? {
        "" | "text" => {}
        "json_object" | "json_schema" => request.options.wants_json = true,
        kind => request.refuse(format_args!("a response format of type {}", quoted(kind))),
    }
    if let Some(schema) = Schema::read(schema) {
        let (name, description) = (name.parse()?, description.parse()?);
        request.options.response_schema =
            Some(ResponseSchema { schema, name, description, is_strict: strict.is_true() });
    }
    Ok(())
}

/// Writes the members of a function's declaration, but for `strict`.
pub(super) fn write_function(tool: &Declaration, out: &mut Output) -> Result<()> {
    tool.write_heading(out);
    Schema::write_parameters(tool.schema.as_ref(), out.key("parameters"))
}

pub(super) fn write_response_schema(wanted: &ResponseSchema, out: &mut Output) -> Result<()> {
    out.key("name").string(wanted.name.as_deref().unwrap_or("response"));
    out.field("description", wanted.description.as_ref()).field("strict", Some(wanted.is_strict));
    out.key("schema").raw(&wanted.schema.standard()?);
    Ok(())
}

pub(super) fn write_file(media: &Media, out: &mut Output) {
    out.key("filename").string(media.file_name().unwrap_or("document.pdf"));
    media.write_url(out.key("file_data"));
}

/// Whether it is one of OpenAI's own reasoning models, which have stricter rules than the rest.
pub(super) fn is_reasoning_model(to: &Target) -> bool {
    let is_o_series = ["o1", "o3", "o4"].iter().any(|name| to.model.starts_with(name));
    // Azure calls GPT-3.5 `gpt-35`.
    is_o_series || to.version_of("gpt-").is_some_and(|(major, _)| (5..35).contains(&major))
}

/// The settings that the model takes. OpenAI's refuse them while they reason.
pub(super) fn sampling(request: &Request, to: &Target) -> Sampling {
    let Sampling { seed, .. } = request.options.sampling;
    match is_reasoning_model(to) && effort(request, to) != Some(Effort::None) {
        true => Sampling { seed, ..Sampling::default() },
        false => request.options.sampling,
    }
}

/// Whether it may be a reasoning model. OpenAI's older ones refuse every mention of reasoning.
pub(super) fn can_reason(to: &Target) -> bool {
    is_reasoning_model(to) || to.version_of("gpt-").is_none()
}

/// The nearest level that the model has. OpenAI's refuse any other.
pub(super) fn effort(request: &Request, to: &Target) -> Option<Effort> {
    let effort = request.options.effort.filter(|_| can_reason(to))?;
    let version = to.version_of("gpt-");
    Some(match effort {
        _ if !is_reasoning_model(to) => effort,
        Effort::None | Effort::Minimal if version == Some((5, 0)) => Effort::Minimal,
        Effort::None if version.is_none() => Effort::Low,
        Effort::Minimal => Effort::Low,
        Effort::ExtraHigh | Effort::Max if version < Some((5, 2)) => Effort::High,
        Effort::Max if version < Some((5, 6)) => Effort::ExtraHigh,
        _ => effort,
    })
}

/// OpenAI refuses JSON mode unless a message has the word. It does not look at the first `unread`.
pub(super) fn mention_json(request: &mut Request, unread: usize) {
    if !request.options.wants_json || request.options.response_schema.is_some() {
        return;
    }
    let has_word = |text: &Escaped| text.inside().to_ascii_lowercase().contains("json");
    if !request.turns[unread..].iter().flat_map(Turn::texts).any(has_word) {
        let note = Escaped::new("Reply in JSON.");
        match request.turns.iter_mut().find(|turn| turn.role == Role::User) {
            Some(prompt) => prompt.blocks.push(Block::Text(note)),
            None => request.turns.push(Turn::of_text(Role::User, note)),
        }
    }
}
