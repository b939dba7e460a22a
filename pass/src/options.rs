//! The compile options, which come in `KPN_OPTIONS` because clang 19 rejects a plugin's own flags.

use clap::Parser;
use kpn_network::Profit;

#[derive(Parser, Default)]
#[command(
    name = "KPN_OPTIONS",
    no_binary_name = true,
    disable_help_flag = true,
    args_override_self = true
)]
pub struct Options {
    /// Ignore profit, at compile time and at run time, but never safety.
    #[arg(long)]
    force: bool,
    /// Let a loop consume what a pipe or socket holds past an exit that is not yet decided.
    #[arg(long)]
    pub read_ahead: bool,
    /// Find the write that feeds each read, and report the channels that this gives.
    #[arg(long)]
    pub dataflow: bool,
    /// Print each region, its memory, its dependences and its plan.
    #[arg(long)]
    pub dump: bool,
    /// Print each region function as it was lifted.
    #[arg(long)]
    pub dump_ir: bool,
    /// Fail on purpose once the loops are planned, to test that the program is left alone.
    #[arg(long, hide = true)]
    pub inject_panic: bool,
}

impl Options {
    pub fn from_environment() -> Result<Self, String> {
        Self::read(&std::env::var_os("KPN_OPTIONS").unwrap_or_default().to_string_lossy())
    }

    fn read(text: &str) -> Result<Self, String> {
        let words =
            shlex::split(&text.replace('\r', " ")).ok_or("KPN_OPTIONS: a quote is not closed")?;
        Self::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let lines: Vec<&str> = text
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty())
                .take_while(|line| !line.starts_with("Usage"))
                .collect();
            format!("KPN_OPTIONS: {}", lines.join("; ").trim_start_matches("error: "))
        })
    }

    pub fn profit(&self) -> Profit {
        if self.force { Profit::Ignored } else { Profit::Required }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spacing_does_not_matter() {
        for text in ["--force", "  --force\r\n", "'--force' --force"] {
            assert!(Options::read(text).is_ok_and(|options| options.force), "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let message = Options::read("--froce").err().unwrap();
        assert!(message.contains("'--froce'") && message.contains("'--force'"), "{message}");
    }
}
