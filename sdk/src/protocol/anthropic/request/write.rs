use super::schema::strict;
use super::thinking::Thinking;
use crate::error::Result;
use crate::protocol::anthropic::Anthropic;
use crate::protocol::conversation::RequestDialect;
use crate::protocol::conversation::request::{Block, Request, Turn, inexpressible};
use crate::protocol::json::{Escaped, Output};
use crate::protocol::{CacheMark, Issuer, Media, MediaKind, Role, Sampling, Target, ToolChoice};

pub(super) fn request(mut request: Request, to: &Target, out: &mut Output) -> Result<()> {
    if request.options.wants_json && request.options.response_schema.is_none() {
        return Err(inexpressible("a JSON reply with no schema"));
    }
    request.demote_late_system();
    tidy(&mut request)?;
    mark_for_caching(&mut request);

    out.raw("{").key("model").string(&to.model);
    let (system, turns) = request.split_system();
    if let Some(system) = system {
        blocks(system, &system.blocks, out.key("system").raw("["))?;
        out.raw("]");
    }
    out.key("messages").raw("[");
    for side in
        turns.chunk_by(|one, next| (one.role == Role::Assistant) == (next.role == Role::Assistant))
    {
        let role = if side[0].role == Role::Assistant { "assistant" } else { "user" };
        out.item(r#"{"role":"#).string(role).key("content").raw("[");
        side.iter().try_for_each(|turn| blocks(turn, &turn.blocks, out))?;
        out.raw("]}");
    }
    out.raw("]");
    tools(&request, out)?;
    settings(&request, to, out)?;
    out.raw("}");
    Ok(())
}

/// Anthropic refuses blank text, a message with no content, and a last answer that ends in a space.
fn tidy(request: &mut Request) -> Result<()> {
    for turn in &mut request.turns {
        turn.retain(|block| match block {
            Block::Text(text) => !text.is_blank(),
            Block::Signature(signature) => {
                matches!(signature.issuer(), Issuer::Anthropic | Issuer::Redacted)
            }
            _ => true,
        });
        // A chat client returns a signature on its call, after the text, and thinking must be first.
        let is_thinking =
            |block: &Block| matches!(block, Block::Reasoning(_) | Block::Signature(_));
        let first = turn.blocks.iter().position(|block| matches!(block, Block::Signature(_)));
        if let Some(first) = first.filter(|&first| !turn.blocks[..first].iter().all(is_thinking)) {
            let end =
                first + turn.blocks[first..].iter().take_while(|block| is_thinking(block)).count();
            let thinking: Vec<_> =
                turn.blocks.extract_if(..end, |block| is_thinking(block)).collect();
            turn.blocks.splice(..0, thinking);
        }
    }
    if request.remove_turns(|turn| turn.blocks.iter().all(|it| matches!(it, Block::Reasoning(_)))) {
        return Err(inexpressible("a blank last message"));
    }
    if let Some(Turn { role: Role::Assistant, blocks, .. }) = request.turns.last_mut()
        && let Some(Block::Text(text)) = blocks.last_mut()
    {
        *text = Escaped::new(text.decode().trim_end());
    }
    Ok(())
}

/// The other vendors cache unasked. Without a mark, each step of a tool loop would be paid in full.
fn mark_for_caching(request: &mut Request) {
    let is_marked =
        |turn: &Turn| turn.blocks.iter().any(|block| matches!(block, Block::CacheMark(_)));
    let has_marks = request.turns.iter().any(is_marked)
        || request.tools.iter().any(|tool| tool.cache_mark.is_some());
    if let Some(last) = request.turns.last_mut().filter(|_| !request.tools.is_empty() && !has_marks)
    {
        last.blocks.push(Block::CacheMark(CacheMark::FiveMinutes));
    }
}

fn blocks(turn: &Turn, list: &[Block], out: &mut Output) -> Result<()> {
    for (index, block) in list.iter().enumerate() {
        match block {
            Block::Text(text) => _ = out.item(r#"{"type":"text","text":"#).escaped(text).raw("}"),
            Block::Signature(signature) if signature.issuer() == Issuer::Redacted => {
                out.item(r#"{"type":"redacted_thinking","data":"#)
                    .string(signature.value())
                    .raw("}");
            }
            Block::Signature(signature) => {
                out.item(r#"{"type":"thinking","thinking":"#);
                match &signature.signed_text {
                    Some(text) => out.string(text),
                    None => out.joined(turn.reasoning_before(index), ""),
                };
                out.key("signature").string(signature.value()).raw("}");
            }
            Block::Call(call) => {
                out.item(r#"{"type":"tool_use","id":"#)
                    .string(&call.id)
                    .key("name")
                    .string(&call.name);
                call.arguments.write_object(out.key("input"));
                out.raw("}");
            }
            Block::Outcome(outcome) => {
                out.item(r#"{"type":"tool_result","tool_use_id":"#).string(&outcome.call_id);
                match &*outcome.blocks {
                    [] => {}
                    [Block::Text(text)] => _ = out.key("content").escaped(text),
                    several => {
                        blocks(turn, several, out.key("content").raw("["))?;
                        out.raw("]");
                    }
                }
                out.field("is_error", outcome.is_error.then_some(true)).raw("}");
            }
            Block::Attachment(_) if turn.role == Role::Assistant => {
                return Err(inexpressible("media in an assistant message"));
            }
            Block::Attachment(attachment) => media(attachment.convertible()?, out)?,
            Block::CacheMark(mark) => {
                if let [
                    ..,
                    Block::Text(_) | Block::Call(_) | Block::Outcome(_) | Block::Attachment(_),
                ] = list[..index]
                {
                    cache_mark(Some(*mark), out);
                }
            }
            Block::Reasoning(_) => {}
        }
    }
    Ok(())
}

/// Marks the object that has just been written.
pub(super) fn cache_mark(mark: Option<CacheMark>, out: &mut Output) {
    let Some(mark) = mark else { return };
    out.reopen().item(r#""cache_control":{"type":"ephemeral""#);
    out.field("ttl", (mark == CacheMark::OneHour).then_some("1h")).raw("}}");
}

fn media(media: &Media, out: &mut Output) -> Result<()> {
    match (media.kind(), media.media_type()) {
        (MediaKind::Image, _) => out.item(r#"{"type":"image""#),
        (MediaKind::Document, None | Some("application/pdf")) => {
            out.item(r#"{"type":"document""#).field("title", media.file_name())
        }
        _ => return Err(media.refused()),
    };
    match media.base64() {
        Some(data) => {
            let mime_type = media
                .media_type()
                .map(|name| if name == "image/jpg" { "image/jpeg" } else { name });
            out.item(r#""source":{"type":"base64""#)
                .field("media_type", mime_type)
                .key("data")
                .string(&data)
        }
        None => out.item(r#""source":{"type":"url""#).field("url", media.url()),
    };
    out.raw("}}");
    Ok(())
}

fn tools(request: &Request, out: &mut Output) -> Result<()> {
    if request.tools.is_empty() && request.web_search.is_none() {
        return Ok(());
    }
    out.key("tools").raw("[");
    request.tools.iter().try_for_each(|tool| Anthropic::write_tool(tool, out))?;
    if let Some(domains) = &request.web_search {
        out.item(r#"{"type":"web_search_20250305","name":"web_search""#);
        out.field("allowed_domains", Some(domains).filter(|domains| !domains.is_empty())).raw("}");
    }
    out.raw("]");
    let one_call = request.options.one_call_at_most.then_some(true);
    let (kind, name, one_call) = match &request.options.tool_choice {
        ToolChoice::Auto if one_call.is_none() => return Ok(()),
        ToolChoice::Auto => ("auto", None, one_call),
        ToolChoice::None => ("none", None, None),
        ToolChoice::Required => ("any", None, one_call),
        ToolChoice::Tool(name) => ("tool", Some(name), one_call),
    };
    out.item(r#""tool_choice":{"type":"#).string(kind).field("name", name);
    out.field("disable_parallel_tool_use", one_call).raw("}");
    Ok(())
}

fn settings(request: &Request, to: &Target, out: &mut Output) -> Result<()> {
    let (options, version) = (&request.options, to.version_of("claude"));
    // It is required, and this is the most that every model of the generation takes.
    let max_tokens = options.max_output_tokens.unwrap_or(match version {
        Some((3, ..5)) => 4096,
        Some((3, 5)) => 8192,
        _ => 32_000,
    });
    let thinking = options.effort.map(|effort| Thinking::new(effort, max_tokens, to));
    let thinking =
        thinking.map(|wanted| if allows(request, wanted) { wanted } else { Thinking::Off });
    if let Some(thinking) = thinking {
        out.key("thinking").raw(&thinking.json());
    }
    let level = if let Some(Thinking::Adaptive(level)) = thinking { level } else { None };
    if level.is_some() || options.response_schema.is_some() {
        out.key("output_config").raw("{").field("effort", level);
        if let Some(wanted) = &options.response_schema {
            out.item(r#""format":{"type":"json_schema","schema":"#)
                .raw(&strict(&wanted.schema.standard()?)?)
                .raw("}");
        }
        out.raw("}");
    }
    if to.is_count {
        return Ok(());
    }
    // Claude takes temperature or `top_p`, but not both. While it thinks, or from 4.7, it takes neither.
    let is_fixed =
        thinking.is_some_and(|thinking| thinking != Thinking::Off) || version >= Some((4, 7));
    let Sampling { temperature, top_p, top_k, .. } =
        if is_fixed { Sampling::default() } else { options.sampling };
    out.field("max_tokens", Some(max_tokens))
        .field("temperature", temperature.map(|temperature| temperature.min(1.0)))
        .field("top_p", top_p.filter(|_| temperature.is_none()))
        .field("top_k", top_k)
        .field("stop_sequences", Some(&options.stop).filter(|stop| !stop.is_empty()))
        .field("stream", to.is_stream.then_some(true));
    Ok(())
}

/// A model cannot think if a call is forced on it or its answer has been begun for it. With a
/// budget, it also cannot carry on a tool loop that did not start with its own thinking.
fn allows(request: &Request, thinking: Thinking) -> bool {
    let turns = &request.turns;
    if request.options.tool_choice.is_forced()
        || turns.last().is_some_and(|last| last.role == Role::Assistant)
    {
        return false;
    }
    let prompt =
        turns.windows(2).rposition(|pair| pair[1].role == Role::User && pair[0].role != Role::Tool);
    let first_step = turns[prompt.map_or(0, |index| index + 1)..]
        .iter()
        .find(|turn| turn.role == Role::Assistant);
    let is_signed =
        |turn: &Turn| turn.blocks.iter().any(|block| matches!(block, Block::Signature(_)));
    !matches!(thinking, Thinking::Budget(_)) || first_step.is_none_or(is_signed)
}
