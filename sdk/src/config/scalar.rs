//! What a scalar's text means for each type. Numbers follow the host's YAML library, so that the
//! plugin uses the value that the management panel shows.

/// Whether YAML takes this unquoted text for a boolean or a number.
pub fn is_literal(text: &str) -> bool {
    matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE") || float(text).is_some()
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// Also takes `5.0` and `1e3`, which is how JSON clients write whole numbers.
pub fn integer(text: &str) -> Option<i128> {
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let text = without_separators(text)?;
    whole(&text).or_else(|| match text.split_once('.') {
        _ if text.contains('e') => {
            let number = text.parse::<f64>().ok()?;
            (number.fract() == 0.0 && number.abs() < EXACT).then_some(number as i128)
        }
        Some((whole, zeros)) if zeros.bytes().all(|digit| digit == b'0') => whole.parse().ok(),
        _ => None,
    })
}

pub fn float(text: &str) -> Option<f64> {
    match without_separators(text)?.as_str() {
        ".inf" | "+.inf" => Some(f64::INFINITY),
        "-.inf" => Some(f64::NEG_INFINITY),
        // Never NaN: as a limit it would make every comparison false.
        text => whole(text).map(|n| n as f64).or(text.parse().ok()).filter(|n| n.is_finite()),
    }
}

fn without_separators(text: &str) -> Option<String> {
    let text = text.trim();
    text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        .then(|| text.replace('_', "").to_ascii_lowercase())
}

fn whole(text: &str) -> Option<i128> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0o", rest)) => (rest, 8),
        Some(("0b", rest)) => (rest, 2),
        _ if digits.starts_with('0') && !digits.contains(['8', '9']) => (digits, 8),
        _ => (digits, 10),
    };
    let size =
        i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -size } else { size })
}
