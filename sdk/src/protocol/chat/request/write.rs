use crate::error::Result;
use crate::protocol::chat::Chat;
use crate::protocol::conversation::RequestDialect;
use crate::protocol::conversation::request::{Block, Request, Turn, inexpressible};
use crate::protocol::json::Output;
use crate::protocol::{Effort, Issuer, Media, MediaKind, Role, Target, ToolChoice, openai};

pub(super) fn request(mut request: Request, to: &Target, out: &mut Output) -> Result<()> {
    if request.web_search.is_some() {
        return Err(inexpressible("the vendor's web search"));
    }
    request.demote_late_system();
    request.lift_media_from_results();
    request.spell_out_failures();
    openai::mention_json(&mut request, 0);

    out.raw("{").key("model").string(&to.model).key("messages").raw("[");
    request.turns.iter().try_for_each(|turn| message(turn, out))?;
    out.raw("]");

    let options = &request.options;
    if !request.tools.is_empty() {
        out.key("tools").raw("[");
        request.tools.iter().try_for_each(|tool| Chat::write_tool(tool, out))?;
        out.raw("]").field("parallel_tool_calls", options.one_call_at_most.then_some(false));
        match &options.tool_choice {
            ToolChoice::Auto => &mut *out,
            ToolChoice::None => out.field("tool_choice", Some("none")),
            ToolChoice::Required => out.field("tool_choice", Some("required")),
            ToolChoice::Tool(name) => out
                .item(r#""tool_choice":{"type":"function","function":{"name":"#)
                .string(name)
                .raw("}}"),
        };
    }
    if let Some(wanted) = &options.response_schema {
        out.item(r#""response_format":{"type":"json_schema","json_schema":{"#);
        openai::write_response_schema(wanted, out)?;
        out.raw("}}");
    } else if options.wants_json {
        out.item(r#""response_format":{"type":"json_object"}"#);
    }
    // OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
    let limit = if openai::is_reasoning_model(to) { "max_completion_tokens" } else { "max_tokens" };
    let sampling = openai::sampling(&request, to);
    out.field(limit, options.max_output_tokens)
        .field("temperature", sampling.temperature)
        .field("top_p", sampling.top_p)
        .field("seed", sampling.seed)
        .field("presence_penalty", sampling.presence_penalty)
        .field("frequency_penalty", sampling.frequency_penalty)
        .field("stop", Some(&options.stop).filter(|stop| !stop.is_empty()))
        .field("reasoning_effort", openai::effort(&request, to).and_then(Effort::level));
    if to.is_stream {
        out.item(r#""stream":true,"stream_options":{"include_usage":true}"#);
    }
    out.raw("}");
    Ok(())
}

fn message(turn: &Turn, out: &mut Output) -> Result<()> {
    out.item(r#"{"role":""#).raw(turn.role.name()).raw("\"");
    if let Some(outcome) = turn.outcome() {
        out.key("tool_call_id").string(&outcome.call_id);
    }
    out.key("content");
    if turn.role == Role::User
        && turn.blocks.iter().any(|block| matches!(block, Block::Attachment(_)))
    {
        parts(turn, out)?;
    } else if turn.texts().next().is_none() && turn.calls().next().is_some() {
        out.raw("null");
    } else {
        // Every server takes a string, and many take nothing else.
        out.joined(turn.texts(), turn.separator());
    }
    if turn.role == Role::Assistant {
        reasoning_and_calls(turn, out)?;
    }
    out.raw("}");
    Ok(())
}

fn parts(turn: &Turn, out: &mut Output) -> Result<()> {
    out.raw("[");
    for block in &turn.blocks {
        match block {
            Block::Text(text) => _ = out.item(r#"{"type":"text","text":"#).escaped(text).raw("}"),
            Block::Attachment(attachment) => media(attachment.convertible()?, out)?,
            _ => {}
        }
    }
    out.raw("]");
    Ok(())
}

fn media(media: &Media, out: &mut Output) -> Result<()> {
    match (media.kind(), media.media_type()) {
        (MediaKind::Image, _) => {
            media.write_url(out.item(r#"{"type":"image_url","image_url":{"url":"#));
            out.field(
                "detail",
                Some(&*media.detail).filter(|detail| matches!(*detail, "low" | "high")),
            );
        }
        (
            MediaKind::Audio,
            Some(mime @ ("audio/wav" | "audio/x-wav" | "audio/mp3" | "audio/mpeg")),
        ) => {
            let data = media.base64().ok_or_else(|| media.refused())?;
            out.item(r#"{"type":"input_audio","input_audio":{"data":"#).string(&data);
            out.field("format", Some(if mime.ends_with("wav") { "wav" } else { "mp3" }));
        }
        (MediaKind::Document, _) if media.url().is_none() => {
            openai::write_file(media, out.item(r#"{"type":"file","file":{"#));
        }
        _ => return Err(media.refused()),
    }
    out.raw("}}");
    Ok(())
}

fn reasoning_and_calls(turn: &Turn, out: &mut Output) -> Result<()> {
    let mut reasoning = turn.reasoning().filter(|text| !text.is_empty()).peekable();
    if reasoning.peek().is_some() {
        out.key("reasoning_content").joined(reasoning, "\n\n");
    } else if let Some(text) = turn.blocks.iter().find_map(|block| match block {
        Block::Signature(own) if own.issuer() == Issuer::Chat => own.signed_text.as_deref(),
        _ => None,
    }) {
        out.field("reasoning_content", Some(text));
    }
    let (mut signature, mut has_calls) = (None, false);
    for block in &turn.blocks {
        match block {
            Block::Attachment(_) => return Err(inexpressible("media in an assistant message")),
            Block::Signature(own) if own.issuer() == Issuer::Chat && !own.value().is_empty() => {
                signature = Some(own.value())
            }
            Block::Call(call) => {
                if !std::mem::replace(&mut has_calls, true) {
                    out.key("tool_calls").raw("[");
                }
                out.item(r#"{"id":"#).string(&call.id);
                out.raw(r#","type":"function","function":{"name":"#).string(&call.name);
                call.arguments.write_string(out.key("arguments"));
                out.raw("}");
                if let Some(signature) = signature.take() {
                    out.item(r#""extra_content":{"google":{"thought_signature":"#)
                        .string(signature)
                        .raw("}}");
                }
                out.raw("}");
            }
            _ => {}
        }
    }
    out.raw(if has_calls { "]" } else { "" });
    Ok(())
}
