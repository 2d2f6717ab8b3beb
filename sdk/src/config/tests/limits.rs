use super::{Anything, error, load};
use crate::config::tree::{MAX_BYTES, MAX_DEPTH};

const TOO_DEEP: &str = "nested more than 64 levels deep";
const TOO_MANY: &str = "too many values: over 16 MiB with aliases written out";

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("data: {}1{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn size_is_limited() {
    let full = format!("data: {}", "x".repeat(MAX_BYTES - 6));
    assert!(load::<Anything>(&full).is_ok());
    assert_eq!(error::<Anything>(&(full + "x")), "larger than 4 MiB");
}

#[test]
fn nesting_is_limited_and_fits_a_small_stack() {
    let test = || {
        for (open, close) in [("[", "]"), ("{a: ", "}")] {
            assert!(load::<Anything>(&nested(open, close, MAX_DEPTH - 1)).is_ok());
            assert_eq!(error::<Anything>(&nested(open, close, MAX_DEPTH)), TOO_DEEP);
            assert_eq!(error::<Anything>(&nested(open, close, 500_000)), TOO_DEEP);
        }
        assert_eq!(error::<Anything>(&format!("data:\n{}1", "- ".repeat(500_000))), TOO_DEEP);
        let chain: String = (1..500).map(|n| format!("k{n}: &a{n} [*a{}]\n", n - 1)).collect();
        assert_eq!(error::<Anything>(&format!("k0: &a0 1\n{chain}")), TOO_DEEP);
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn alias_bombs_are_refused() {
    for level in ["[$, $, $, $, $, $, $, $, $]", "{<<: [$, $, $, $, $, $, $, $, $]}"] {
        let levels = (1..20)
            .map(|n| format!("k{n}: &a{n} {}\n", level.replace('$', &format!("*a{}", n - 1))));
        let yaml = format!("k0: &a0 {{x: y}}\n{}", levels.collect::<String>());
        assert_eq!(error::<Anything>(&yaml), TOO_MANY);
    }
    let wide = format!("a: &a {}\ndata: [{}]", "x".repeat(100_000), "*a, ".repeat(1000));
    assert_eq!(error::<Anything>(&wide), TOO_MANY);
    assert_eq!(error::<Anything>("data: &a [*a]"), "`data[0]`: an alias inside its own anchor");
}

#[test]
fn a_block_is_one_map_of_text() {
    assert_eq!(error::<Anything>("[1]"), "expected keys with values");
    assert_eq!(error::<Anything>("data: 1\n---\ndata: 2"), "more than one YAML document");
    assert_eq!(error::<Anything>("data: {[a]: 1}"), "`data`: has a key that is not text");
    let error = crate::config::load::<Anything>(b"data: \xff", None, super::UnknownKeys::Warn)
        .err()
        .unwrap();
    assert_eq!(error.to_string(), "invalid settings: not UTF-8");
}
