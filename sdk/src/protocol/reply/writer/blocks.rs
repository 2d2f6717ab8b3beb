//! Which block a piece goes to, and which block holds a signature.

use bytes::Bytes;

use super::Writer;
use crate::error::Result;
use crate::protocol::ClientTools;
use crate::protocol::failure::bad_gateway;
use crate::protocol::reply::calls::Nesting;
use crate::protocol::reply::draft::{Call, Kind};
use crate::protocol::reply::encoder::Signed;
use crate::protocol::{Issuer, Signature};

impl Writer<'_> {
    pub(super) fn write(&mut self, kind: Kind, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let signature = self.signature_for(&kind);
        let last = self.out.reply.blocks.last().filter(|last| last.kind == kind);
        let index = match last {
            _ if signature.is_some() => self.out.push(kind, signature)?,
            // A signature covers the reasoning before it, and no more.
            Some(last) if kind != Kind::Reasoning || last.signature.is_none() => last.index,
            _ => self.open(kind)?,
        };
        self.out.append(index, text)
    }

    pub(super) fn open(&mut self, kind: Kind) -> Result<usize> {
        self.write_waiting_signature()?;
        let signature = self.signature_for(&kind);
        self.out.push(kind, signature)
    }

    /// The client's tools, read from the request at the first use.
    pub(crate) fn tools(&mut self) -> &ClientTools {
        // An author can serve a request that the SDK cannot read. Names then stay as they are.
        let read = || self.read_tools.and_then(|read| read().ok()).unwrap_or_default();
        self.tools.get_or_insert_with(read)
    }

    pub(super) fn open_call(&mut self, id: &str, name: &str) -> Result<()> {
        let tools = self.tools();
        let tool = tools.resolve(name);
        let call = Call {
            id: tools.call_id(id),
            name: tool.name.into(),
            namespace: tool.namespace.map(Into::into),
            tool: tool.kind,
            number: self.out.reply.calls,
            nesting: Nesting::default(),
        };
        self.out.reply.calls += 1;
        if self.out.encoder.signatures().1 == Signed::NextTextOrCall {
            self.carrier.push_unsigned();
        }
        let index = self.open(Kind::Call(call))?;
        self.calls.insert(id.into(), index);
        Ok(())
    }

    pub(super) fn sign(&mut self, signature: Signature) -> Result<()> {
        let (own, place) = self.out.encoder.signatures();
        if (own, signature.issuer()) == (Issuer::Anthropic, Issuer::Redacted) {
            self.write_waiting_signature()?;
            return self.out.push(Kind::Redacted, Some(signature.value().into())).map(drop);
        }
        let id = if signature.issuer() == own { signature.id().into() } else { String::new() };
        self.carrier.push(signature);
        match self.out.reply.blocks.last_mut() {
            _ if place != Signed::Reasoning => return Ok(()),
            // A block here would split the answer, and Claude Code prints only its last part.
            Some(last) if last.kind == Kind::Text && id.is_empty() => return Ok(()),
            Some(last) if last.kind == Kind::Reasoning && last.signature.is_none() => {
                last.signature = self.carrier.take(own);
            }
            _ => self.write_waiting_signature()?,
        }
        self.out
            .reply
            .blocks
            .last_mut()
            .into_iter()
            .for_each(|last| last.signed_id.clone_from(&id));
        Ok(())
    }

    /// Ends the reply, unless it has ended.
    pub(crate) fn finish(&mut self) -> Result<()> {
        if self.finished.is_some() {
            return Ok(());
        }
        if self.is_compacting() && self.out.reply.blocks.is_empty() {
            return Err(bad_gateway("the model wrote no summary to compact the conversation with"));
        }
        if let Some(signature) = self.signature_for(&Kind::Text) {
            self.out.push(Kind::Text, Some(signature))?;
        }
        self.out.end()?;
        self.finished = Some(match self.out.sink {
            Some(_) => Bytes::new(),
            None => self.out.encoder.whole(&self.out.reply)?.into(),
        });
        Ok(())
    }

    /// In a format that signs what follows the reasoning, the signature for a block of this kind.
    fn signature_for(&mut self, kind: &Kind) -> Option<String> {
        match (self.out.encoder.signatures(), kind) {
            ((own, Signed::NextCall), Kind::Call(_))
            | ((own, Signed::NextTextOrCall), Kind::Call(_) | Kind::Text | Kind::Image { .. }) => {
                self.carrier.take(own)
            }
            _ => None,
        }
    }

    /// In a format that signs reasoning, a signature with none before it gets an empty block.
    fn write_waiting_signature(&mut self) -> Result<()> {
        let (own, Signed::Reasoning) = self.out.encoder.signatures() else { return Ok(()) };
        match self.carrier.take(own) {
            Some(signature) => self.out.push(Kind::Reasoning, Some(signature)).map(drop),
            None => Ok(()),
        }
    }
}
