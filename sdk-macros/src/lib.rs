//! The attributes and derives of `cliproxy-sdk`.
