//! Recognizing a web search in a Messages request.

use cliproxy_sdk::{Conversation, Role, prelude::*};

const TOOL_TYPES: [&str; 2] = ["web_search_20250305", "web_search_20260209"];
/// How Claude Code opens the message that carries the query.
const OPENING: &str = "perform a web search for the query:";

pub fn is_search(body: &Body, require_only: bool) -> Result<bool> {
    let tools = tools(body)?;
    if !tools.iter().any(is_search_tool) {
        return Ok(false);
    }
    let is_blank = |tool: &Value| text(&tool["type"]).is_empty() && text(&tool["name"]).is_empty();
    if tools.iter().all(|tool| is_search_tool(tool) || is_blank(tool)) {
        return Ok(true);
    }
    Ok(!require_only
        && (system_mentions_search(body)?
            || user_texts(body)?.iter().any(|it| asked(it).is_some())))
}

/// What Claude Code asked for, or else the last user message.
pub fn query(body: &Body) -> Result<String> {
    let texts = user_texts(body)?;
    let asked = texts.iter().find_map(|text| asked(text)).filter(|query| !query.is_empty());
    let query = asked.or_else(|| texts.iter().map(|text| text.trim()).rfind(|it| !it.is_empty()));
    let empty = || Error::new(StatusCode::BAD_REQUEST, "the web search query is empty");
    query.map(str::to_owned).ok_or_else(empty)
}

pub fn max_results(body: &Body) -> Result<u64> {
    let tools = tools(body)?;
    let limits = tools.iter().filter(|tool| is_search_tool(tool));
    Ok(limits.filter_map(|tool| tool["max_uses"].as_u64()).find(|uses| *uses > 0).unwrap_or(5))
}

fn tools(body: &Body) -> Result<Vec<Value>> {
    Ok(body.get("tools")?.unwrap_or_default())
}

fn is_search_tool(tool: &Value) -> bool {
    TOOL_TYPES.contains(&text(&tool["type"]))
}

fn system_mentions_search(body: &Body) -> Result<bool> {
    let says = |value: &Value, phrase| text(value).to_lowercase().contains(phrase);
    Ok(match body.get("system")?.unwrap_or_default() {
        Value::Array(blocks) => blocks.iter().map(|block| &block["text"]).any(|block| {
            says(block, "web search tool use") || says(block, "performing a web search")
        }),
        system => says(&system, "web search tool use"),
    })
}

fn user_texts(body: &Body) -> Result<Vec<String>> {
    let conversation = Conversation::parse(&Format::Anthropic, body)?;
    let users = conversation.messages().iter().filter(|message| message.role() == Role::User);
    Ok(users.map(|message| message.text().into_owned()).collect())
}

fn asked(message: &str) -> Option<&str> {
    let (opening, query) = message.trim().split_at_checked(OPENING.len())?;
    opening.eq_ignore_ascii_case(OPENING).then_some(query.trim())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
