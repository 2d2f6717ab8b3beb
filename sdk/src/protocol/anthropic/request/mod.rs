//! Anthropic Messages requests.

mod read;
mod schema;
mod thinking;
mod write;

use super::Anthropic;
use crate::error::Result;
use crate::protocol::Target;
use crate::protocol::conversation::request::{Declaration, Request};
use crate::protocol::conversation::schema::Schema;
use crate::protocol::conversation::{Additions, RequestDialect, content};
use crate::protocol::json::{Json, Output};
use crate::types::{Body, Edit};
use thinking::Thinking;

impl RequestDialect for Anthropic {
    const SHALLOW: &[&str] = &["input", "input_schema", "schema"];

    fn read_request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>> {
        read::request(body)
    }

    fn is_valid_call_id(id: &str) -> bool {
        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
    }

    fn write_request(request: Request, to: &Target, out: &mut Output) -> Result<()> {
        write::request(request, to, out)
    }

    fn write_tool(tool: &Declaration, out: &mut Output) -> Result<()> {
        tool.write_heading(out.item("{"));
        let mut parameters = Output::default();
        Schema::write_parameters(tool.schema.as_ref(), &mut parameters)?;
        let mut parameters = parameters.finish();
        if tool.schema.as_ref().is_some_and(|schema| schema.has_alternatives) {
            parameters = schema::without_alternatives(&parameters)?;
        }
        if tool.is_strict {
            parameters = schema::strict(&parameters)?;
        }
        out.field("strict", tool.is_strict.then_some(true)).key("input_schema").raw(&parameters);
        write::cache_mark(tool.cache_mark, out.raw("}"));
        Ok(())
    }

    fn retarget(edit: Edit, body: &Body, to: &Target) -> Result<Edit> {
        let edit = to.aim(edit);
        let Some(effort) = to.effort else { return Ok(edit) };
        let thinking = Thinking::new(effort, body.get("max_tokens")?.unwrap_or(u64::MAX), to);
        let edit = edit.set_json("thinking", thinking.json());
        Ok(match thinking {
            Thinking::Adaptive(Some(level)) => edit.set("output_config.effort", level),
            _ => edit.remove("output_config.effort"),
        })
    }

    fn add(mut edit: Edit, _: Json, additions: Additions) -> Result<Edit> {
        if let Some(system) = &additions.system {
            edit = edit.set_json("system", system.json().into());
        }
        let messages = additions.messages.iter().map(|(role, text)| content::message(*role, text));
        Ok(edit.append_json("messages", messages).append_json("tools", additions.tools))
    }
}
