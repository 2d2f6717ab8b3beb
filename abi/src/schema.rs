//! Versions of the JSON contract. A plugin answers registration with the lower of the host's
//! version and [`NEWEST`]; a host drops a plugin that answers with more than it offered.

/// The newest version that this crate knows. [`feature`](crate::feature) has what each one brought.
pub const NEWEST: u32 = 11;

/// The first host release that speaks `schema`, or `None` for a version that is not known here.
pub fn first_host(schema: u32) -> Option<&'static str> {
    const RELEASES: [&str; NEWEST as usize] = [
        "v7.1.48", "v7.2.103", "v7.2.129", "v7.2.144", "v7.2.150", "v7.2.155", "v8.0.44",
        "v8.0.47", "v8.0.48", "v8.0.49", "v8.1.8",
    ];
    RELEASES.get(schema.checked_sub(1)? as usize).copied()
}
