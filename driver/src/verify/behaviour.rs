//! What a run of a program shows, and where two runs first differ.

use std::ffi::OsString;
use std::io::{IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

/// Gives every run the same name, arguments and input.
pub struct Runner<'a> {
    name: PathBuf,
    arguments: &'a [OsString],
    input: Vec<u8>,
}

pub struct Behaviour {
    pub status: ExitStatus,
    streams: [(&'static str, Vec<u8>); 2],
}

impl<'a> Runner<'a> {
    pub fn new(arguments: &'a [OsString], name: &Path) -> Result<Self> {
        let (mut stdin, mut input) = (std::io::stdin(), Vec::new());
        if !stdin.is_terminal() {
            stdin.read_to_end(&mut input).context("cannot read the standard input")?;
        }
        Ok(Self { name: name.into(), arguments, input })
    }

    /// Input comes through a pipe, which is what reading ahead is about.
    pub fn run(&self, program: &Path, settings: &[(&str, OsString)]) -> Result<Behaviour> {
        let mut command = Command::new(program);
        command.arg0(&self.name).args(self.arguments).envs(settings.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot run the program")?;
        let mut pipe = child.stdin.take().expect("it was asked for");
        let output = std::thread::scope(|scope| {
            // The program need not read all of it.
            scope.spawn(move || pipe.write_all(&self.input));
            child.wait_with_output()
        })?;
        let streams = [("standard output", output.stdout), ("standard error", output.stderr)];
        Ok(Behaviour { status: output.status, streams })
    }
}

impl Behaviour {
    pub fn difference(&self, found: &Self) -> Option<String> {
        for ((name, expected), (_, found)) in self.streams.iter().zip(&found.streams) {
            if expected != found {
                let same = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
                let line = 1 + expected[..same].iter().filter(|&&byte| byte == b'\n').count();
                return Some(format!("the {name} differs from byte {same}, in line {line}"));
            }
        }
        (self.status != found.status)
            .then(|| format!("it ends with {}, not {}", found.status, self.status))
    }
}
