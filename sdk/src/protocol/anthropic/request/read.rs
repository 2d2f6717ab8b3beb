use crate::error::Result;
use crate::protocol::conversation::content::{self, cache_mark};
use crate::protocol::conversation::media::{Meaning, Source};
use crate::protocol::conversation::request::{
    Arguments, Block, Call, Declaration, Outcome, Request, quoted,
};
use crate::protocol::conversation::schema::Schema;
use crate::protocol::json::{Escaped, Json};
use crate::protocol::{Attachment, Media, MediaKind, Role, Signature, ToolChoice};

pub(super) fn request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
    let [system, messages, tools, limit, temperature] =
        body.fields(["system", "messages", "tools", "max_tokens", "temperature"])?;
    let mut request = Request::default();
    request.options.max_output_tokens = content::count(limit)?;
    request.options.sampling.temperature = temperature.parse()?;
    tools.items()?.try_for_each(|json| tool(json, &mut request))?;
    request.add(Role::System, content::blocks(system, plain_block)?);
    for message in messages.required("messages")?.items()? {
        let [role, content] = message.fields(["role", "content"])?;
        let blocks = content::blocks(content, |json, blocks| block(json, blocks, &mut request))?;
        request.add(Role::named(&role.text()?)?, blocks);
    }
    request.leniently(|request| options(body, request));
    Ok(request)
}

fn tool<'a>(json: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [kind, name, description, schema, strict, control] =
        json.fields(["type", "name", "description", "input_schema", "strict", "cache_control"])?;
    match &*kind.text()? {
        "" | "custom" | "function" => request.add_tool(Declaration {
            name: name.text()?,
            description: description.escaped()?,
            schema: Schema::read(schema),
            is_strict: strict.is_true(),
            cache_mark: cache_mark(control),
            origin: Some(json.source()),
            ..Declaration::default()
        }),
        kind if kind.starts_with("web_search") => request.leniently(|request| {
            request.web_search = Some(content::strings(json.get("allowed_domains")?)?);
            request.refuse_any(json, ["blocked_domains"])
        }),
        // It loads deferred tools, and a conversion declares them all.
        kind if kind.starts_with("tool_search_tool") => {}
        kind => request.refuse(format_args!("a tool of type {}", quoted(kind))),
    }
    Ok(())
}

fn options<'a>(body: Json<'_, 'a>, request: &mut Request<'a>) -> Result<()> {
    let [top_p, top_k, stop, choice, thinking, config, old_format] = body.fields([
        "top_p",
        "top_k",
        "stop_sequences",
        "tool_choice",
        "thinking",
        "output_config",
        "output_format",
    ])?;
    let options = &mut request.options;
    (options.sampling.top_p, options.sampling.top_k) = (top_p.parse()?, content::count(top_k)?);
    options.stop = content::strings(stop)?;

    let [kind, name, one_call] = choice.fields(["type", "name", "disable_parallel_tool_use"])?;
    options.one_call_at_most = one_call.is_true();
    options.tool_choice = match &*kind.text()? {
        "" | "auto" => ToolChoice::Auto,
        "none" => ToolChoice::None,
        "any" => ToolChoice::Required,
        "tool" if request.tools.is_empty() => ToolChoice::Required,
        "tool" => ToolChoice::Tool(name.text()?.into()),
        _ => return Err(choice.malformed("`auto`, `none`, `any` or `tool`")),
    };

    let [effort, format] = config.fields(["effort", "format"])?;
    options.response_schema = Schema::read(format.or(old_format).get("schema")?).map(Into::into);
    options.effort = content::thinking(thinking, effort)?;
    request.refuse_any(body, ["mcp_servers", "container"])
}

fn block<'a>(
    json: Json<'_, 'a>,
    blocks: &mut Vec<Block<'a>>,
    request: &mut Request<'a>,
) -> Result<()> {
    let [kind, control] = json.fields(["type", "cache_control"])?;
    match &*kind.text()? {
        "thinking" => {
            let [text, signature] = json.fields(["thinking", "signature"])?;
            blocks.push(Block::Reasoning(text.escaped()?));
            request.read_signature(signature, Signature::anthropic, blocks)?;
        }
        "redacted_thinking" => {
            request.read_signature(json.get("data")?, Signature::redacted, blocks)?
        }
        "tool_use" => {
            let [id, name, input] = json.fields(["id", "name", "input"])?;
            let arguments = Arguments::of_object(input);
            blocks.push(Block::Call(Call {
                id: id.text()?,
                name: name.text()?,
                namespace: "".into(),
                arguments,
            }));
        }
        "tool_result" => {
            let [call_id, content, is_error] =
                json.fields(["tool_use_id", "content", "is_error"])?;
            blocks.push(Block::Outcome(Outcome {
                call_id: call_id.text()?,
                blocks: content::blocks(content, plain_block)?,
                is_error: is_error.is_true(),
                ..Outcome::default()
            }));
        }
        _ => return plain_block(json, blocks),
    }
    blocks.extend(cache_mark(control).map(Block::CacheMark));
    Ok(())
}

fn plain_block<'a>(json: Json<'_, 'a>, blocks: &mut Vec<Block<'a>>) -> Result<()> {
    let [kind, text, control] = json.fields(["type", "text", "cache_control"])?;
    let kind = kind.text()?;
    blocks.push(if kind == "text" {
        let Some(text) = text.present() else { return Ok(()) };
        Block::Text(text.escaped()?)
    } else {
        let meaning = meaning(&kind, json).unwrap_or(Meaning::Unknown);
        Attachment::block(kind, json, meaning)
    });
    blocks.extend(cache_mark(control).map(Block::CacheMark));
    Ok(())
}

fn meaning<'a>(kind: &str, block: Json<'_, 'a>) -> Result<Meaning<'a>> {
    let [source, title, context, content, tool] =
        block.fields(["source", "title", "context", "content", "tool_name"])?;
    let as_text = |pieces: &[Json<'_, 'a>], list: Json<'_, 'a>| {
        let mut texts = pieces
            .iter()
            .filter(|piece| piece.is_set())
            .map(|piece| piece.escaped())
            .collect::<Result<Vec<_>>>()?;
        for part in list.items()? {
            texts.push(part.get("text")?.required("text")?.escaped()?);
        }
        Ok(Meaning::Text(Escaped::joined(&texts, "\n\n")))
    };
    let media_kind = match kind {
        "image" => MediaKind::Image,
        "document" => MediaKind::Document,
        "search_result" => return as_text(&[title, source], content),
        "tool_reference" => {
            return Ok(Meaning::Text(Escaped::new(&format!(
                "The tool {} can now be called.",
                tool.text()?
            ))));
        }
        "server_tool_use" | "web_search_tool_result" | "tool_search_tool_result" => {
            return Ok(Meaning::Record);
        }
        _ => return Ok(Meaning::Unknown),
    };
    let [kind, mime_type, data, url, id, content] =
        source.fields(["type", "media_type", "data", "url", "file_id", "content"])?;
    let mut media = match &*kind.text()? {
        "base64" => Media::new(media_kind, mime_type.text()?, Source::Base64(data.text()?)),
        "url" => Media::at(media_kind, url.text()?),
        "file" => Media::new(media_kind, "".into(), Source::FileId(id.text()?)),
        "text" | "content" => return as_text(&[title, context, data], content),
        _ => return Ok(Meaning::Unknown),
    };
    media.file_name = title.text()?;
    Ok(Meaning::Media(media))
}
