use crate::error::Result;
use crate::protocol::conversation::RequestDialect;
use crate::protocol::conversation::request::{Block, Request, Turn, inexpressible, texts};
use crate::protocol::json::Output;
use crate::protocol::responses::Responses;
use crate::protocol::{Effort, Issuer, Media, MediaKind, Role, Target, ToolChoice, openai};

/// OpenAI refuses a lower limit.
const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) fn request(mut request: Request, to: &Target, out: &mut Output) -> Result<()> {
    if !request.options.stop.is_empty() {
        return Err(inexpressible("stop sequences"));
    }
    request.spell_out_failures();
    let instructions = request.system_len();
    openai::mention_json(&mut request, instructions);
    out.raw("{").key("model").string(&to.model);
    let turns = match request.split_system() {
        (Some(system), turns @ [_, ..]) => {
            out.key("instructions").joined(system.texts(), system.separator());
            turns
        }
        _ => &request.turns,
    };
    out.key("input").raw("[");
    turns.iter().try_for_each(|turn| items(turn, out))?;
    out.raw("]");
    tools(&request, out)?;

    let options = &request.options;
    if let Some(wanted) = &options.response_schema {
        openai::write_response_schema(
            wanted,
            out.item(r#""text":{"format":{"type":"json_schema""#),
        )?;
        out.raw("}}");
    } else if options.wants_json {
        out.item(r#""text":{"format":{"type":"json_object"}}"#);
    }
    if let Some(effort) = openai::effort(&request, to) {
        out.key("reasoning").raw("{").field("effort", effort.level());
        out.field("summary", (effort != Effort::None).then_some("auto")).raw("}");
    }
    if !to.is_count {
        let sampling = openai::sampling(&request, to);
        out.field(
            "max_output_tokens",
            options.max_output_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
        )
        .field("temperature", sampling.temperature)
        .field("top_p", sampling.top_p)
        .field("stream", to.is_stream.then_some(true))
        // The client cannot refer to a stored reply, so it carries the reasoning itself.
        .field("store", Some(false))
        .field("include", openai::can_reason(to).then_some(["reasoning.encrypted_content"]));
    }
    out.raw("}");
    Ok(())
}

fn tools(request: &Request, out: &mut Output) -> Result<()> {
    if request.tools.is_empty() && request.web_search.is_none() {
        return Ok(());
    }
    out.key("tools").raw("[");
    request.tools.iter().try_for_each(|tool| Responses::write_tool(tool, out))?;
    if let Some(domains) = &request.web_search {
        out.item(r#"{"type":"web_search""#);
        if !domains.is_empty() {
            out.key("filters").raw("{").field("allowed_domains", Some(domains)).raw("}");
        }
        out.raw("}");
    }
    out.raw("]").field("parallel_tool_calls", request.options.one_call_at_most.then_some(false));
    match &request.options.tool_choice {
        ToolChoice::Auto => &mut *out,
        ToolChoice::None => out.field("tool_choice", Some("none")),
        ToolChoice::Required => out.field("tool_choice", Some("required")),
        ToolChoice::Tool(name) => {
            out.item(r#""tool_choice":{"type":"function","name":"#).string(name).raw("}")
        }
    };
    Ok(())
}

fn items(turn: &Turn, out: &mut Output) -> Result<()> {
    if let Some(outcome) = turn.outcome() {
        out.item(r#"{"type":"function_call_output","call_id":"#)
            .string(&outcome.call_id)
            .key("output");
        match outcome.blocks.iter().any(|block| matches!(block, Block::Attachment(_))) {
            true => input_parts(&outcome.blocks, out)?,
            false => _ = out.joined(texts(&outcome.blocks), turn.separator()),
        }
    } else if turn.role == Role::Assistant {
        return output_items(turn, out);
    } else {
        let role = if turn.role == Role::System { "developer" } else { "user" };
        input_parts(
            &turn.blocks,
            out.item(r#"{"type":"message","role":"#).string(role).key("content"),
        )?;
    }
    out.raw("}");
    Ok(())
}

fn input_parts(blocks: &[Block], out: &mut Output) -> Result<()> {
    out.raw("[");
    for block in blocks {
        match block {
            Block::Text(text) => {
                _ = out.item(r#"{"type":"input_text","text":"#).escaped(text).raw("}")
            }
            Block::Attachment(attachment) => media(attachment.convertible()?, out)?,
            _ => {}
        }
    }
    out.raw("]");
    Ok(())
}

fn media(media: &Media, out: &mut Output) -> Result<()> {
    match (media.kind(), media.url()) {
        (MediaKind::Image, _) => {
            media.write_url(out.item(r#"{"type":"input_image","image_url":"#));
            out.key("detail").string(if media.detail.is_empty() { "auto" } else { &media.detail });
        }
        (MediaKind::Document, Some(url)) => {
            _ = out.item(r#"{"type":"input_file","file_url":"#).string(url)
        }
        (MediaKind::Document, None) => {
            openai::write_file(media, out.item(r#"{"type":"input_file""#))
        }
        _ => return Err(media.refused()),
    }
    out.raw("}");
    Ok(())
}

fn output_items(turn: &Turn, out: &mut Output) -> Result<()> {
    for (index, block) in turn.blocks.iter().enumerate() {
        match block {
            Block::Text(text) => {
                out.item(r#"{"type":"message","role":"assistant","content":"#)
                    .escaped(text)
                    .raw("}");
            }
            Block::Signature(signature) if signature.issuer() == Issuer::Responses => {
                out.item(r#"{"type":"reasoning""#)
                    .field("id", Some(signature.id()).filter(|id| !id.is_empty()));
                out.key("summary").raw("[");
                for text in turn.reasoning_before(index).filter(|text| !text.is_empty()) {
                    out.item(r#"{"type":"summary_text","text":"#).escaped(text).raw("}");
                }
                out.raw("]").key("encrypted_content").string(signature.value()).raw("}");
            }
            Block::Call(call) => {
                out.item(r#"{"type":"function_call","call_id":"#).string(&call.id);
                call.arguments.write_string(out.key("name").string(&call.name).key("arguments"));
                out.raw("}");
            }
            Block::Attachment(_) => return Err(inexpressible("media in an assistant message")),
            _ => {}
        }
    }
    Ok(())
}
