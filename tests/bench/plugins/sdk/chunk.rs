//! Drops chunks that hold a word.

use cliproxy_sdk::{Chunk, ChunkChange, ChunkInterceptor, chunk_interceptor, prelude::*};

#[chunk_interceptor]
struct Censor;

impl ChunkInterceptor for Censor {
    fn intercept_chunk(&self, _: &Context, chunk: &Chunk) -> Result<ChunkChange> {
        Ok(if chunk.body().text()?.contains("forbidden") {
            ChunkChange::Drop
        } else {
            ChunkChange::Keep
        })
    }
}
