//! The little that kpn must understand of a clang command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::response_file;

/// The plugin's compile options and the driver's own. One that ends in `=` takes a value.
static KPN_OPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let own = FOR_THE_DRIVER.iter().chain(&["--model"]).map(|name| name.to_string());
    kpn_options::Options::spellings().into_iter().chain(own).collect()
});

const FOR_THE_DRIVER: [&str; 3] = ["--clang=", "--project", "--remarks"];

/// Clang's options whose value is the next argument.
const TAKE_A_VALUE: &str = "-o -x -A -B -D -F -G -I -L -T -U -e -l -u -z -MF -MJ -MQ -MT \
    -Xanalyzer -Xassembler -Xclang -Xlinker -Xpreprocessor -arch -cxx-isystem -dumpdir \
    -fdebug-compilation-dir -idirafter -iframework -imacros -imultilib -include -include-pch \
    -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix \
    -iwithprefixbefore -iwithsysroot -mllvm -mthread-model -resource-dir -rpath \
    -serialize-diagnostics -target -working-directory --config --define-macro --for-linker \
    --imacros --include --include-directory --language --library-directory --output --param \
    --serialize-diagnostics --std --sysroot --undefine-macro";

const STOP_BEFORE_LINK: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Flag,
    /// Belongs to the flag before it.
    Value,
    Input,
    /// `--`, after which all are inputs.
    Separator,
    KpnOption,
}

/// Where a command of a project's build ran.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Setting {
    pub folder: PathBuf,
    /// `KPN_OPTIONS`
    pub options: OsString,
}

#[derive(Clone, Default)]
pub struct Invocation {
    /// Unless it is to run here.
    pub setting: Option<Setting>,
    /// For clang: as given, less kpn's options.
    arguments: Vec<OsString>,
    /// Where in `arguments` the flags end, if there is a `--`.
    separator: Option<usize>,
    /// With response files expanded.
    words: Vec<(Role, OsString)>,
    past_separator: bool,
}

impl Invocation {
    pub fn read(arguments: impl IntoIterator<Item = OsString>) -> Self {
        let mut invocation = Self::default();
        arguments.into_iter().for_each(|argument| invocation.push(argument));
        invocation
    }

    /// Puts clang's `flags` first, where the user's override them.
    pub fn add_defaults(&mut self, flags: &[&str]) {
        self.arguments.splice(..0, flags.iter().map(OsString::from));
        self.words.splice(..0, flags.iter().map(|flag| (Role::Flag, flag.into())));
        self.separator = self.separator.map(|index| index + flags.len());
    }

    /// A response file is passed on unexpanded if it can be: it may not fit a command line.
    fn push(&mut self, argument: OsString) {
        let expansion = response_file::expand(&argument);
        let first = self.words.len();
        for word in expansion.words {
            let role = self.role_of_next(&word);
            self.past_separator |= role == Role::Separator;
            self.words.push((role, word));
        }
        let new = &self.words[first..];
        let needs_editing = |(role, _): &_| matches!(role, Role::KpnOption | Role::Separator);
        if !expansion.consumed && !new.iter().any(needs_editing) {
            return self.arguments.push(argument);
        }
        for (role, word) in new.iter().filter(|(role, _)| *role != Role::KpnOption) {
            if *role == Role::Separator {
                self.separator = Some(self.arguments.len());
            }
            self.arguments.push(word.clone());
        }
    }

    fn role_of_next(&self, word: &OsStr) -> Role {
        let text = word.to_string_lossy();
        let is = |name: &String| text == *name || name.ends_with('=') && text.starts_with(name);
        match &*text {
            _ if self.lacks_last_value() => Role::Value,
            _ if text == "-" || !text.starts_with('-') || self.past_separator => Role::Input,
            "--" => Role::Separator,
            _ if KPN_OPTIONS.iter().any(is) => Role::KpnOption,
            _ => Role::Flag,
        }
    }

    /// Clang's arguments, with `flags` placed so that they override the user's.
    pub fn arguments(&self, flags: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        let mut arguments = self.arguments.clone();
        let end = self.separator.unwrap_or(arguments.len());
        arguments.splice(end..end, flags);
        arguments
    }

    /// The same command with other `flags` last, no flag that chooses what is written or where,
    /// and only the inputs that `keep` accepts.
    pub fn redirected(&self, flags: &[OsString], keep: impl Fn(&OsStr) -> bool) -> Self {
        let mut words = Vec::new();
        let mut flags = Some(flags);
        let mut dropped = false;
        for (role, word) in &self.words {
            dropped = match role {
                Role::Flag => chooses_output(&word.to_string_lossy()),
                Role::Value => dropped,
                Role::Input => !keep(word),
                Role::KpnOption => false,
                Role::Separator => {
                    words.extend(flags.take().into_iter().flatten());
                    false
                }
            };
            words.extend((!dropped).then_some(word));
        }
        let words = words.into_iter().chain(flags.into_iter().flatten()).cloned();
        Self { setting: self.setting.clone(), ..Self::read(words) }
    }

    /// With kpn's options, and with response files expanded.
    pub fn words(&self) -> impl Iterator<Item = &OsStr> {
        self.words.iter().map(|(_, word)| &**word)
    }

    /// A flag of clang's, or an option of kpn's.
    pub fn has(&self, name: &str) -> bool {
        let mut words = self.words.iter();
        words.any(|(role, word)| matches!(role, Role::Flag | Role::KpnOption) && word == name)
    }

    /// Of a flag such as `-L`, whether they are joined to it or follow it.
    pub fn values_of(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        let next = self.words().skip(1).map(Some).chain([None]);
        let flags = self.words.iter().zip(next).filter(|((role, _), _)| *role == Role::Flag);
        flags.filter_map(move |((_, flag), next)| match flag.to_str()?.strip_prefix(name)? {
            "" => next,
            value => Some(OsStr::new(value)),
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &OsStr> {
        self.with_role(Role::Input)
    }

    pub fn kpn_options(&self) -> Vec<&str> {
        let options = self.with_role(Role::KpnOption).filter_map(OsStr::to_str);
        options
            .filter(|option| !FOR_THE_DRIVER.iter().any(|name| option.starts_with(name)))
            .collect()
    }

    /// What the last `--clang` names.
    pub fn clang(&self) -> Option<&Path> {
        let options = self.with_role(Role::KpnOption).map(OsStr::as_bytes);
        let name = options.filter_map(|option| option.strip_prefix(b"--clang=")).last()?;
        Some(Path::new(OsStr::from_bytes(name)))
    }

    pub fn lacks_last_value(&self) -> bool {
        matches!(self.words.last(), Some((Role::Flag, flag))
            if TAKE_A_VALUE.split(' ').any(|name| flag == name))
    }

    /// A kind of LTO that no compiler has is left for clang to refuse.
    pub fn wants_lto(&self) -> bool {
        match self.last_value("-flto=", &["-flto", "-fno-lto"]) {
            Some("-flto" | "full" | "thin" | "auto" | "jobserver") => true,
            Some(jobs) => jobs.parse::<u32>().is_ok(),
            None => false,
        }
    }

    /// Whether the linker is an lld that can load the plugin, which another release cannot.
    pub fn names_lld(&self, release: u32) -> bool {
        let linker = self.last_value("--ld-path=", &[]).or(self.last_value("-fuse-ld=", &[]));
        let endings = [format!("lld-{release}"), format!("{release}/bin/ld.lld")];
        linker.is_some_and(|linker| {
            linker == "lld" || endings.iter().any(|end| linker.ends_with(end))
        })
    }

    /// What the last `-o` names.
    pub fn output(&self) -> Option<&OsStr> {
        let values = self.words.iter().skip(1).map(|(_, word)| Some(&**word)).chain([None]);
        let flags = self.words.iter().zip(values).filter(|((role, _), _)| *role == Role::Flag);
        let outputs = flags.filter_map(|((_, flag), value)| match flag.to_str()? {
            "-o" | "--output" => value,
            flag if flag.starts_with("-obj") => None,
            flag => flag.strip_prefix("--output=").or(flag.strip_prefix("-o")).map(OsStr::new),
        });
        outputs.last()
    }

    pub fn asks_for_remarks(&self) -> bool {
        self.flags().any(|flag| flag.starts_with("-Rpass"))
    }

    pub fn stops_before_link(&self) -> bool {
        self.flags().any(|flag| STOP_BEFORE_LINK.contains(&flag))
    }

    /// What follows `prefix` in the last flag that has it, unless one of `rivals` comes later.
    fn last_value(&self, prefix: &str, rivals: &[&str]) -> Option<&str> {
        self.flags()
            .filter_map(|flag| flag.strip_prefix(prefix).or(rivals.contains(&flag).then_some(flag)))
            .last()
    }

    fn flags(&self) -> impl Iterator<Item = &str> {
        self.with_role(Role::Flag).filter_map(OsStr::to_str)
    }

    fn with_role(&self, wanted: Role) -> impl Iterator<Item = &OsStr> {
        self.words.iter().filter(move |(role, _)| *role == wanted).map(|(_, word)| &**word)
    }
}

fn chooses_output(flag: &str) -> bool {
    STOP_BEFORE_LINK.contains(&flag)
        || ["-o", "--output", "-M", "-Wp,-M"].iter().any(|prefix| flag.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Invocation {
        Invocation::read(line.split(' ').map(OsString::from))
    }

    #[test]
    fn the_last_word_on_lto_counts() {
        for line in ["-flto", "-flto=thin", "-flto=auto", "-flto=8", "-fno-lto -flto=jobserver"] {
            assert!(read(line).wants_lto(), "{line}");
        }
        for line in ["-flto -fno-lto", "-flto-jobs=2", "-flto=fat", "-o -flto", "-- -flto"] {
            assert!(!read(line).wants_lto(), "{line}");
        }
    }

    #[test]
    fn values_and_inputs_are_not_options() {
        let invocation = read("--force -Xlinker --dump -- a.c --dump-ir");
        assert_eq!(invocation.kpn_options(), ["--force"]);
        assert_eq!(
            invocation.arguments(["-new".into()]),
            ["-Xlinker", "--dump", "-new", "--", "a.c", "--dump-ir"]
        );
    }

    #[test]
    fn the_plugins_options_are_kept_from_clang() {
        let invocation = read("--effort=4 --effort --force=1 --model --profile a.c");
        assert_eq!(invocation.kpn_options(), ["--effort=4", "--model"]);
        assert_eq!(invocation.arguments([]), ["--effort", "--force=1", "--profile", "a.c"]);
    }

    #[test]
    fn redirecting_drops_the_outputs() {
        let invocation = read("-I inc -MD -MF a.d -c a.c b.c -o a.o -lm");
        let redirected = invocation.redirected(&["-S".into()], |input| input == "b.c");
        assert_eq!(redirected.arguments([]), ["-I", "inc", "b.c", "-lm", "-S"]);
    }
}
