use super::role_name;
use crate::error::Result;
use crate::protocol::conversation::RequestDialect;
use crate::protocol::conversation::content::UNSIGNED;
use crate::protocol::conversation::request::{Block, Request, Turn, inexpressible};
use crate::protocol::gemini::Gemini;
use crate::protocol::json::Output;
use crate::protocol::{Effort, Issuer, Media, MediaKind, Role, Target, ToolChoice};

pub(super) fn members(mut request: Request, to: &Target, out: &mut Output) -> Result<()> {
    request.demote_late_system();
    // Only Gemini 3 takes media inside a result, and every model takes them beside it.
    request.lift_media_from_results();
    for turn in &mut request.turns {
        turn.retain(|block| match block {
            Block::Reasoning(text) => !text.is_empty(),
            Block::Signature(signature) => signature.issuer() == Issuer::Gemini,
            _ => true,
        });
    }
    request.turns.retain(|turn| !turn.blocks.is_empty());

    let (system, turns) = request.split_system();
    if let Some(system) = system {
        parts(system, out.item(r#""systemInstruction":{"parts":["#))?;
        out.raw("]}");
    }
    out.key("contents").raw("[");
    for side in turns.chunk_by(|one, next| role_name(one.role) == role_name(next.role)) {
        out.item(r#"{"role":"#).string(role_name(side[0].role)).key("parts").raw("[");
        side.iter().try_for_each(|turn| parts(turn, out))?;
        out.raw("]}");
    }
    out.raw("]");
    tools(&request, out)?;
    generation(&request, to, out)
}

fn parts(turn: &Turn, out: &mut Output) -> Result<()> {
    let (mut signature, mut has_call) = (None, false);
    for block in &turn.blocks {
        match block {
            Block::Signature(next) => {
                unattached(signature.replace(next.value()), out);
                continue;
            }
            Block::CacheMark(_) => continue,
            Block::Reasoning(text) => {
                out.item(r#"{"thought":true,"text":"#).escaped(text).raw("}");
                continue;
            }
            Block::Text(text) => _ = out.item(r#"{"text":"#).escaped(text),
            Block::Call(call) => {
                out.item(r#"{"functionCall":{"id":"#)
                    .string(&call.id)
                    .key("name")
                    .string(&call.name);
                call.arguments.write_object(out.key("args"));
                out.raw("}");
                // Gemini 3 checks the first call of each step.
                if !std::mem::replace(&mut has_call, true) && signature.is_none() {
                    out.key("thoughtSignature").raw(UNSIGNED);
                }
            }
            Block::Outcome(outcome) => {
                out.item(r#"{"functionResponse":{"id":"#)
                    .string(&outcome.call_id)
                    .key("name")
                    .string(&outcome.name);
                out.key("response").raw("{").key(if outcome.is_error { "error" } else { "output" });
                out.joined(turn.texts(), turn.separator()).raw("}}");
            }
            Block::Attachment(attachment) => media(attachment.convertible()?, out),
        }
        out.field("thoughtSignature", signature.take()).raw("}");
    }
    unattached(signature.filter(|_| turn.role == Role::Assistant), out);
    Ok(())
}

/// A signature with no part after it came on an empty one.
fn unattached(signature: Option<&str>, out: &mut Output) {
    if signature.is_some() {
        out.item(r#"{"text":"""#).field("thoughtSignature", signature).raw("}");
    }
}

fn media(media: &Media, out: &mut Output) {
    match media.base64() {
        Some(data) => out
            .item(r#"{"inlineData":{"#)
            .field("mimeType", media.media_type())
            .key("data")
            .string(&data),
        None => {
            let mime_type = media.media_type().or_else(|| linked_type(media));
            out.item(r#"{"fileData":{"#).field("mimeType", mime_type).field("fileUri", media.url())
        }
    };
    out.raw("}");
}

/// Google wants a link's type, which the other formats do not name.
fn linked_type(media: &Media) -> Option<&'static str> {
    let extension = media.url()?.split(['?', '#']).next()?.rsplit('.').next()?.to_ascii_lowercase();
    Some(match (media.kind(), &*extension) {
        (MediaKind::Image, "png") => "image/png",
        (MediaKind::Image, "webp") => "image/webp",
        (MediaKind::Image, "gif") => "image/gif",
        (MediaKind::Image, _) => "image/jpeg",
        (MediaKind::Document, _) => "application/pdf",
        _ => return None,
    })
}

fn tools(request: &Request, out: &mut Output) -> Result<()> {
    match request.web_search.as_deref() {
        Some([]) => _ = out.item(r#""tools":[{"googleSearch":{}}]"#),
        Some(_) => return Err(inexpressible("a web search's `allowed_domains`")),
        None => {}
    }
    if request.tools.is_empty() {
        return Ok(());
    }
    out.item(r#""tools":[{"functionDeclarations":["#);
    request.tools.iter().try_for_each(|tool| Gemini::write_tool(tool, out))?;
    out.raw("]}]");
    let (mode, name) = match &request.options.tool_choice {
        ToolChoice::Auto => return Ok(()),
        ToolChoice::None => ("NONE", None),
        ToolChoice::Required => ("ANY", None),
        ToolChoice::Tool(name) => ("ANY", Some([name])),
    };
    out.item(r#""toolConfig":{"functionCallingConfig":{"mode":"#).string(mode);
    out.field("allowedFunctionNames", name).raw("}}");
    Ok(())
}

fn generation(request: &Request, to: &Target, out: &mut Output) -> Result<()> {
    let (options, sampling) = (&request.options, request.options.sampling);
    let is_json = options.wants_json || options.response_schema.is_some();
    // Most models refuse a penalty, and many clients always send zero.
    let penalty = |penalty: Option<f64>| penalty.filter(|&penalty| penalty != 0.0);
    out.key("generationConfig")
        .raw("{")
        .field("maxOutputTokens", options.max_output_tokens)
        .field("temperature", sampling.temperature)
        .field("topP", sampling.top_p)
        .field("topK", sampling.top_k)
        .field("seed", sampling.seed.map(|seed| seed as i32))
        .field("presencePenalty", penalty(sampling.presence_penalty))
        .field("frequencyPenalty", penalty(sampling.frequency_penalty))
        .field("stopSequences", Some(&options.stop).filter(|stop| !stop.is_empty()))
        .field("responseMimeType", is_json.then_some("application/json"));
    if let Some(wanted) = &options.response_schema {
        out.key("responseJsonSchema").raw(&wanted.schema.standard()?);
    }
    let can_think = to.version_of("gemini").is_none_or(|version| version >= (2, 5));
    if let Some(effort) = options.effort.filter(|_| can_think) {
        out.key("thinkingConfig").raw(&thinking_config(effort, to));
    }
    out.raw("}");
    Ok(())
}

/// Gemini 3 has levels, and earlier models only budgets. No Pro model can stop thinking.
pub(super) fn thinking_config(effort: Effort, to: &Target) -> String {
    let is_pro = to.model.contains("-pro");
    let version = to.version_of("gemini");
    let level = match effort {
        _ if version < Some((3, 0)) => None,
        Effort::Auto | Effort::Budget(_) => None,
        Effort::None | Effort::Minimal if !is_pro => Some("MINIMAL"),
        Effort::None | Effort::Minimal | Effort::Low => Some("LOW"),
        Effort::Medium if !(is_pro && version == Some((3, 0))) => Some("MEDIUM"),
        _ => Some("HIGH"),
    };
    let (least, most) = if is_pro { (128, 32_768) } else { (0, 24_576) };
    let budget =
        effort.budget().filter(|_| level.is_none()).map(|tokens| tokens.clamp(least, most));
    let mut out = Output::default();
    out.raw("{").field("includeThoughts", (effort != Effort::None).then_some(true));
    out.field("thinkingLevel", level).field("thinkingBudget", budget).raw("}");
    out.finish()
}
