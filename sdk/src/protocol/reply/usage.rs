//! Token counts that mean the same in every format.

/// The tokens that a reply took. Input includes what was read from or written to a cache, and
/// output includes reasoning, whichever way a protocol counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    input: u64,
    output: u64,
    cached: u64,
    cache_writes: u64,
    reasoning: u64,
}

impl Usage {
    /// All input tokens, cached ones included, and all output tokens, reasoning included.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// How many of the input tokens came from a cache.
    #[must_use]
    pub fn with_cached(self, tokens: u64) -> Self {
        Self { cached: tokens.min(self.input - self.cache_writes), ..self }
    }

    /// How many of the input tokens were written to a cache.
    #[must_use]
    pub fn with_cache_writes(self, tokens: u64) -> Self {
        Self { cache_writes: tokens.min(self.input - self.cached), ..self }
    }

    /// How many of the output tokens were reasoning.
    #[must_use]
    pub fn with_reasoning(self, tokens: u64) -> Self {
        Self { reasoning: tokens.min(self.output), ..self }
    }

    /// All input tokens.
    pub fn input(self) -> u64 {
        self.input
    }

    /// All output tokens.
    pub fn output(self) -> u64 {
        self.output
    }

    /// The input tokens that came from a cache.
    pub fn cached(self) -> u64 {
        self.cached
    }

    /// The input tokens that were written to a cache.
    pub fn cache_writes(self) -> u64 {
        self.cache_writes
    }

    /// The output tokens that were reasoning.
    pub fn reasoning(self) -> u64 {
        self.reasoning
    }

    /// Completes a stream's later counts, which may leave out what the earlier ones gave.
    pub(super) fn after(self, earlier: Self) -> Self {
        let input = if self.input == 0 { earlier } else { self };
        let Self { output, reasoning, .. } =
            if self.output < earlier.output { earlier } else { self };
        Self { output, reasoning, ..input }
    }

    /// Input plus output.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}
