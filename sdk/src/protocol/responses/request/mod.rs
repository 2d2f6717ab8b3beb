//! Responses and Codex requests.

mod read;
mod write;

use super::Responses;
use crate::error::Result;
use crate::protocol::conversation::request::{Declaration, Request};
use crate::protocol::conversation::{Additions, RequestDialect, content};
use crate::protocol::json::{Json, Output};
use crate::protocol::{Effort, Role, Target, openai};
use crate::types::{Body, Edit};

impl RequestDialect for Responses {
    const SHALLOW: &[&str] = &["parameters", "schema"];

    fn read_request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
        read::request(body)
    }

    fn is_valid_call_id(id: &str) -> bool {
        id.len() <= 64
    }

    fn write_request(request: Request, to: &Target, out: &mut Output) -> Result<()> {
        write::request(request, to, out)
    }

    fn write_tool(tool: &Declaration, out: &mut Output) -> Result<()> {
        openai::write_function(tool, out.item(r#"{"type":"function""#))?;
        // Left out, it would make every optional argument required.
        out.field("strict", Some(tool.is_strict)).raw("}");
        Ok(())
    }

    fn retarget(edit: Edit, _: &Body, to: &Target) -> Result<Edit> {
        Ok(match to.effort.map(Effort::level) {
            Some(Some(level)) => to.aim(edit).set("reasoning.effort", level),
            Some(None) => to.aim(edit).remove("reasoning.effort"),
            None => to.aim(edit),
        })
    }

    fn add(mut edit: Edit, body: Json, additions: Additions) -> Result<Edit> {
        if let Some(system) = &additions.system {
            edit = edit.set_json("instructions", system.json().into());
        }
        if body.get("input")?.is_string() && !additions.messages.is_empty() {
            let prompt = additions
                .request
                .turns
                .iter()
                .find(|turn| turn.role == Role::User && turn.origin.is_some());
            let prompt = prompt.map(|turn| content::message(Role::User, &turn.text()));
            edit = edit.set_json("input", format!("[{}]", prompt.unwrap_or_default()));
        }
        let messages = additions.messages.iter().map(|(role, text)| content::message(*role, text));
        Ok(edit.append_json("input", messages).append_json("tools", additions.tools))
    }
}
