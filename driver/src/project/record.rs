//! The commands that `kpn cc --project` leaves in what it builds.
//!
//! Each object holds its own command, so the linker gathers those of the files that it really uses,
//! whichever archives and renamings they have been through. The link adds its own in a note.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

use crate::clang::{Invocation, Setting};

#[derive(Clone, Copy)]
pub enum Step {
    Compile,
    Link,
}

impl Step {
    fn mark(self) -> &'static str {
        match self {
            Self::Compile => "kpn-compile-1=",
            Self::Link => "kpn-link-1=",
        }
    }

    /// The flags that make clang record these words.
    pub fn flags<'a>(
        self,
        setting: &'a Setting,
        words: impl Iterator<Item = &'a OsStr>,
    ) -> Vec<OsString> {
        let fields = [setting.folder.as_os_str(), &setting.options].into_iter().chain(words);
        let fields: Vec<&[u8]> = fields.map(OsStr::as_bytes).collect();
        let text = format!("{}{}", self.mark(), BASE64.encode(fields.join(&0)));
        let flags = match self {
            Self::Compile => vec!["-frecord-command-line".into(), format!("--param={text}")],
            Self::Link => vec![
                "-Xlinker".into(),
                format!(r#"--package-metadata={{"kpn":"{text}"}}"#),
                // Merging strings would shuffle the commands, whose order is that of the objects.
                "-Wl,-O0".into(),
            ],
        };
        flags.into_iter().map(OsString::from).collect()
    }

    /// Those in a bitcode or ELF file.
    pub fn find(self, file: &[u8]) -> Vec<Invocation> {
        let text_at = |start: usize| {
            let rest = &file[start + self.mark().len()..];
            let is_code = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
            &rest[..rest.iter().take_while(is_code).count()]
        };
        let mut seen = HashSet::new();
        let texts = memchr::memmem::find_iter(file, self.mark()).map(text_at);
        texts.filter(|text| seen.insert(*text)).filter_map(decode).collect()
    }

    pub fn is_in(self, file: &[u8]) -> bool {
        memchr::memmem::find(file, self.mark().as_bytes()).is_some()
    }
}

fn decode(text: &[u8]) -> Option<Invocation> {
    let bytes = BASE64.decode(text).ok()?;
    let mut fields =
        bytes.split(|&byte| byte == 0).map(|field| OsStr::from_bytes(field).to_owned());
    let setting = Setting { folder: fields.next()?.into(), options: fields.next()? };
    let mut invocation = Invocation::read(fields);
    invocation.setting = Some(setting);
    Some(invocation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_comes_back_once_and_as_it_was() {
        let setting = Setting { folder: "/a b".into(), options: "".into() };
        let words = [OsStr::new("-DX=\"1 2\""), OsStr::from_bytes(b"caf\xe9.c")];
        let flags = Step::Compile.flags(&setting, words.into_iter()).join(" ".as_ref());
        let file =
            [flags.as_bytes(), b"\0kpn-compile-1=A kpn-compile-1= ", flags.as_bytes()].concat();
        let [found] = &Step::Compile.find(&file)[..] else { panic!("not one command") };
        assert!(found.setting == Some(setting) && found.words().eq(words));
        assert!(Step::Link.find(&file).is_empty());
    }
}
