//! Keeps a compiler cache behind `kpn cc` correct. A cache sees clang's arguments, but not the
//! plugin's code, `KPN_OPTIONS`, or the files that the options name.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::plugin::Plugin;

const READ_A_FILE: &[&str] = &["--hints", "--profile", "--times"];
const WRITE_FILES: &[&str] = &["--model-dir", "--survey"];

/// A flag that clang ignores, with a digest of all that. `None` if the step must not be cached:
/// it writes files that the cache would not restore, or reads one that cannot be read twice.
pub fn key(plugin: &Plugin, options: &OsStr) -> Option<OsString> {
    let mut digest = DefaultHasher::new();
    plugin.identity()?.hash(&mut digest);
    let words = shlex::split(&options.to_str()?.replace('\r', " "))?;
    words.hash(&mut digest);
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        if WRITE_FILES.contains(&name) {
            return None;
        }
        if READ_A_FILE.contains(&name) {
            let path = value.or_else(|| words.next()).filter(|path| Path::new(path).is_file())?;
            fs::read(path).ok()?.hash(&mut digest);
        }
    }
    Some(format!("--param=kpn-inputs={:016x}", digest.finish()).into())
}
