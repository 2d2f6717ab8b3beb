mod calls;
mod compile;
mod conversions;
mod examples;
mod features;
mod footprint;
mod hooks;
mod inputs;
mod measure;
mod plugins;
mod proxy;
mod saved;
mod stores;
mod turn;

const SECTIONS: [(&str, fn()); 11] = [
    ("turn", turn::report),
    ("calls", calls::report),
    ("footprint", footprint::report),
    ("features", features::report),
    ("conversions", conversions::report),
    ("proxy", proxy::report),
    ("meter", hooks::meter),
    ("filters", hooks::filters),
    ("stores", stores::report),
    ("saved", saved::report),
    ("compile", compile::report),
];

/// The sections that use none of the plugins in `tests/bench/plugins`.
const SELF_CONTAINED: [&str; 6] = ["turn", "conversions", "filters", "stores", "saved", "compile"];

pub fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let figures = match arguments[..] {
        ["--calls", library, workload, threads] => {
            calls::child(library, workload, threads.parse().unwrap())
        }
        ["--load", library] => footprint::load(library),
        ["--peak", library, workload, method, request] => {
            footprint::peak(library, workload, method, request)
        }
        _ => return run(&arguments),
    };
    println!("{}", serde_json::json!(figures));
}

fn run(chosen: &[&str]) {
    for name in chosen {
        assert!(
            SECTIONS.iter().any(|(section, _)| section == name),
            "there is no section `{name}`"
        );
    }
    if chosen.is_empty() || chosen.iter().any(|name| !SELF_CONTAINED.contains(name)) {
        plugins::build();
    }
    for (name, report) in SECTIONS {
        if chosen.is_empty() || chosen.contains(&name) {
            println!("\n## {name}\n");
            report();
        }
    }
}
