//! Chat Completions requests.

mod read;
mod write;

use super::Chat;
use crate::error::Result;
use crate::protocol::conversation::request::{Declaration, Request};
use crate::protocol::conversation::{Additions, RequestDialect, content};
use crate::protocol::json::{Json, Output};
use crate::protocol::{Effort, Role, Target, openai};
use crate::types::{Body, Edit};

impl RequestDialect for Chat {
    const SHALLOW: &[&str] = &["parameters", "schema"];

    fn read_request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
        read::request(body)
    }

    fn is_valid_call_id(id: &str) -> bool {
        id.len() <= 40
    }

    fn write_request(request: Request, to: &Target, out: &mut Output) -> Result<()> {
        write::request(request, to, out)
    }

    fn write_tool(tool: &Declaration, out: &mut Output) -> Result<()> {
        openai::write_function(tool, out.item(r#"{"type":"function","function":{"#))?;
        out.field("strict", tool.is_strict.then_some(true)).raw("}}");
        Ok(())
    }

    fn retarget(edit: Edit, _: &Body, to: &Target) -> Result<Edit> {
        let edit = match to.is_stream {
            true if to.has_chat_client => to.aim(edit),
            true => to.aim(edit).set("stream_options.include_usage", true),
            false => to.aim(edit).remove("stream_options"),
        };
        Ok(match to.effort.map(Effort::level) {
            Some(Some(level)) => edit.set("reasoning_effort", level),
            Some(None) => edit.remove("reasoning_effort"),
            None => edit,
        })
    }

    fn add(mut edit: Edit, _: Json, additions: Additions) -> Result<Edit> {
        if let Some(system) = &additions.system {
            edit = edit.prepend_json("messages", content::message(Role::System, system));
        }
        let messages = additions.messages.iter().map(|(role, text)| content::message(*role, text));
        Ok(edit.append_json("messages", messages).append_json("tools", additions.tools))
    }
}
