use cliproxy_sdk::prelude::*;

#[scheduler]
struct Picker;
