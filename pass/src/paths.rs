//! Paths as profiles and sidecars hold them: relative to the project, so that they can be shared.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
struct Project {
    root: Option<PathBuf>,
    known: HashMap<PathBuf, PathBuf>,
}

thread_local! {
    static PROJECT: RefCell<Project> = RefCell::default();
}

/// The default is the current folder.
pub fn set_root(root: Option<&Path>) {
    let root = root.unwrap_or(Path::new(".")).canonicalize().ok();
    PROJECT.set(Project { root, known: HashMap::new() });
}

/// A file outside the project, such as a system header, keeps its whole path.
pub fn in_project(file: PathBuf) -> PathBuf {
    PROJECT.with_borrow_mut(|Project { root, known }| {
        let shorten = |file: &PathBuf| {
            let whole = file.canonicalize().unwrap_or_else(|_| file.clone());
            let inside = root.as_ref().and_then(|root| whole.strip_prefix(root).ok());
            inside.unwrap_or(&whole).into()
        };
        known.entry(file).or_insert_with_key(shorten).clone()
    })
}
