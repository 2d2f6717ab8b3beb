//! The files that are served beside a plugin's pages. Only a plugin with a page links them.

use serde_json::Value;

macro_rules! source {
    ($name:literal) => {
        include_str!(concat!("../../../page/", $name))
    };
}

macro_rules! named {
    ($name:literal) => {
        ($name, source!($name))
    };
}

pub const KIT: &[(&str, &str)] = &[
    ("cliproxy-kit.css", concat!(source!("uplot/uPlot.min.css"), source!("cliproxy-kit.css"))),
    named!("cliproxy-kit.js"),
    named!("cliproxy-kit/actions.js"),
    named!("cliproxy-kit/chart.js"),
    named!("cliproxy-kit/dialogs.js"),
    named!("cliproxy-kit/dom.js"),
    named!("cliproxy-kit/figures.js"),
    named!("cliproxy-kit/form.js"),
    named!("cliproxy-kit/format.js"),
    named!("cliproxy-kit/table.js"),
    named!("cliproxy-kit/texts.js"),
    (
        "cliproxy-kit/uplot.js",
        concat!(
            "/*!\n",
            source!("uplot/LICENSE"),
            "*/\n",
            source!("uplot/uPlot.iife.min.js"),
            "export default uPlot;\n"
        ),
    ),
];

/// `cliproxy.js`. The block keeps its names out of the page's scope.
pub fn script(mounts: &Value) -> String {
    let (panel, routes) = (source!("panel.js"), source!("routes.js"));
    format!("\"use strict\";\n{{\n{panel}\n{routes}\nconnect({mounts});\n}}\n")
}

pub const HTML: &str = "text/html; charset=utf-8";

/// Browsers refuse a script or a style sheet of the wrong type.
pub fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
        "html" => HTML,
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" => "text/plain; charset=utf-8",
        "json" | "map" | "webmanifest" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "avif" => "image/avif",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}
