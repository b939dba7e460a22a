//! The HTML file. All that comes from the user is in one escaped block of JSON, and the scripts
//! put it into the document as text nodes only.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

const SCRIPTS: [&str; 11] = [
    include_str!("page/dom.js"),
    include_str!("page/keyboard.js"),
    include_str!("page/diagram.js"),
    include_str!("page/source.js"),
    include_str!("page/graph.js"),
    include_str!("page/verdict.js"),
    include_str!("page/loops.js"),
    include_str!("page/network.js"),
    include_str!("page/timeline.js"),
    include_str!("page/charts.js"),
    include_str!("page/main.js"),
];

fn html(data: &Value) -> String {
    format!(
        include_str!("page/page.html"),
        style = include_str!("page/style.css"),
        data = html_escape::encode_text(&data.to_string()),
        script = SCRIPTS.join("\n"),
    )
}

/// Replaces an earlier page only with a whole one.
pub fn write(path: &Path, data: &Value) -> io::Result<()> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    if path.exists() && !path.is_file() {
        // Renaming would replace a device such as /dev/null.
        return fs::write(path, html(data));
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    // Without this, the error for a missing folder would name the temporary file.
    fs::metadata(Path::new(".").join(folder))?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(html(data).as_bytes())?;
    file.persist(path)?;
    Ok(())
}
