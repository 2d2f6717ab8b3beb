//! The shapes that several formats have in common.

use super::request::{Block, Repair, Request};
use super::signature::WRAPPED;
use super::{CacheMark, Effort, Issuer, Role, Sampling, Signature};
use crate::error::Result;
use crate::protocol::json::{Escaped, Json};

/// Reads a string, a list of parts, or `null`.
pub(crate) fn blocks<'t, 'a>(
    content: Json<'t, 'a>,
    mut read_part: impl FnMut(Json<'t, 'a>, &mut Vec<Block<'a>>) -> Result<()>,
) -> Result<Vec<Block<'a>>> {
    if content.is_string() {
        let text = content.escaped()?;
        return Ok(if text.is_empty() { Vec::new() } else { vec![Block::Text(text)] });
    }
    let parts = content.items().map_err(|_| content.malformed("a string or a list of parts"))?;
    let mut blocks = Vec::with_capacity(parts.clone().count());
    parts.into_iter().try_for_each(|part| read_part(part, &mut blocks))?;
    Ok(blocks)
}

/// A message of plain text, as every format but Gemini writes it.
pub(crate) fn message(role: Role, text: &Escaped) -> String {
    format!(r#"{{"role":"{}","content":{}}}"#, role.name(), text.json())
}

pub(crate) fn cache_mark(control: Json) -> Option<CacheMark> {
    let ttl = control.present()?.get("ttl").ok()?;
    Some(if ttl.is("1h") { CacheMark::OneHour } else { CacheMark::FiveMinutes })
}

/// A count, which some clients write as `100.0`. A negative one means no limit.
pub(crate) fn count(number: Json) -> Result<Option<u64>> {
    Ok(number.parse::<f64>()?.filter(|&count| count >= 0.0).map(|count| count as u64))
}

/// Adds all but the temperature, which each reader takes itself.
pub(crate) fn sampling(
    [top_p, top_k, seed, presence, frequency]: [Json; 5],
    sampling: &mut Sampling,
) -> Result<()> {
    sampling.top_p = top_p.parse()?;
    sampling.top_k = count(top_k)?;
    sampling.seed = seed.parse()?;
    sampling.presence_penalty = presence.parse()?;
    sampling.frequency_penalty = frequency.parse()?;
    Ok(())
}

pub(crate) fn strings(one_or_list: Json) -> Result<Vec<String>> {
    match one_or_list.is_string() {
        true => Ok(vec![one_or_list.text()?.into()]),
        false => one_or_list.items()?.map(|item| Ok(item.text()?.into())).collect(),
    }
}

pub(crate) fn effort(level: Json) -> Result<Option<Effort>> {
    let known = |level: Json| {
        Effort::parse(&level.text()?).ok_or_else(|| level.malformed("a level of effort"))
    };
    level.present().map(known).transpose()
}

/// Anthropic's `thinking`, which chat clients borrow. `level` applies where it has no budget.
pub(crate) fn thinking(thinking: Json, level: Json) -> Result<Option<Effort>> {
    let [kind, budget] = thinking.fields(["type", "budget_tokens"])?;
    Ok(match (kind.is("disabled"), count(budget)?) {
        (true, _) => Some(Effort::None),
        (false, Some(tokens)) => Some(Effort::Budget(tokens)),
        (false, None) => effort(level)?.or(kind.is_set().then_some(Effort::Auto)),
    })
}

/// What Google takes in place of a signature, on a call that its model did not make.
pub(crate) const UNSIGNED: &str = r#""skip_thought_signature_validator""#;

impl<'a> Request<'a> {
    /// Reads the string in a format's place for a signature, which may wrap another vendor's.
    pub fn read_signature(
        &mut self,
        value: Json<'_, 'a>,
        own: impl FnOnce(String) -> Signature,
        blocks: &mut Vec<Block<'a>>,
    ) -> Result<()> {
        if value.is_null() || value.source() == UNSIGNED {
            return Ok(());
        }
        let signature = own(value.text()?.into());
        if signature.value().starts_with(WRAPPED) {
            let is_on_a_part = matches!(signature.issuer(), Issuer::Chat | Issuer::Gemini);
            self.repairs
                .push(Repair { at: value.source(), with: is_on_a_part.then(|| UNSIGNED.into()) });
        }
        blocks.extend(signature.unpack().into_iter().map(|one| Block::Signature(one.into())));
        Ok(())
    }
}
