//! Tests against the real proxy, which `CLIPROXY_HOST` names:
//! `cargo test -p cliproxy-tests --test real_host`

mod rig;
