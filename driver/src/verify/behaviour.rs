//! What a run of a program shows, and where two runs first differ.

use std::ffi::OsString;
use std::fs;
use std::io::{IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

/// Gives every run the same name, arguments and input.
pub struct Runner<'a> {
    folder: &'a Path,
    arguments: &'a [OsString],
    /// That the program writes.
    files: &'a [PathBuf],
    input: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Input {
    /// What reading ahead is about.
    Pipe,
    /// Can be read twice.
    File,
}

pub struct Behaviour {
    pub status: ExitStatus,
    streams: Vec<(String, Vec<u8>)>,
}

impl<'a> Runner<'a> {
    pub fn new(arguments: &'a [OsString], files: &'a [PathBuf], folder: &'a Path) -> Result<Self> {
        let (mut stdin, mut input) = (std::io::stdin(), Vec::new());
        if !stdin.is_terminal() {
            stdin.read_to_end(&mut input).context("cannot read the standard input")?;
        }
        fs::write(folder.join("input"), &input)?;
        Ok(Self { folder, arguments, files, input })
    }

    pub fn run(
        &self,
        program: &Path,
        input: Input,
        settings: &[(&str, OsString)],
    ) -> Result<Behaviour> {
        let mut command = Command::new(program);
        command
            .arg0(self.folder.join("program"))
            .args(self.arguments)
            .envs(settings.iter().cloned());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).stdin(match input {
            Input::Pipe => Stdio::piped(),
            Input::File => fs::File::open(self.folder.join("input"))?.into(),
        });
        let mut child = command.spawn().context("cannot run the program")?;
        let pipe = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // The program need not read all of it.
            scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(&self.input)));
            child.wait_with_output()
        })?;
        let mut streams = vec![
            ("the standard output".into(), output.stdout),
            ("the standard error".into(), output.stderr),
        ];
        for file in self.files {
            let name = file.display().to_string();
            streams.push((
                name.clone(),
                fs::read(file).with_context(|| format!("cannot read {name}"))?,
            ));
        }
        Ok(Behaviour { status: output.status, streams })
    }
}

impl Behaviour {
    /// What an audited program said as it stopped.
    pub fn false_fact(&self) -> Option<String> {
        const FALSE_FACT: i32 = 86;
        let (_, errors) = self.streams.get(1).filter(|_| self.status.code() == Some(FALSE_FACT))?;
        let errors = String::from_utf8_lossy(errors);
        Some(errors.rsplit_once("kpn audit: ")?.1.trim_end().into())
    }

    pub fn difference(&self, found: &Self) -> Option<String> {
        for ((name, expected), (_, found)) in self.streams.iter().zip(&found.streams) {
            if expected != found {
                let same = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
                let line = 1 + expected[..same].iter().filter(|&&byte| byte == b'\n').count();
                return Some(format!("{name} differs from byte {same}, in line {line}"));
            }
        }
        (self.status != found.status)
            .then(|| format!("it ends with {}, not {}", found.status, self.status))
    }
}
