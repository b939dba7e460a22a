//! The one definition of the compile options. The plugin reads them, and `kpn cc` picks them out of
//! a command line by [`Options::spellings`].

use clap::builder::RangedU64ValueParser;
use clap::{CommandFactory, Parser, ValueEnum};
use kpn_csdf::{Period, parse_period};
use kpn_hints::Hint;
use kpn_mapping::{Platform, Times};
use kpn_profile::{Profile, Run};
use std::ffi::CString;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

const MOST_CORES: u64 = 256;
const MOST_EFFORT: u64 = 1000;
const FORCED_EFFORT: usize = 16;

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
    pub force: bool,
    /// Multiply the budgets for analysis and for new code by this: 1, or 16 under --force.
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=MOST_EFFORT))]
    effort: Option<usize>,
    /// Let a loop consume what a pipe or socket holds past an exit that is not yet decided.
    #[arg(long)]
    pub read_ahead: bool,
    /// When a copy of the process may work ahead of a hot loop.
    #[arg(long, value_name = "WHEN", value_enum, default_value_t)]
    pub scout: Scout,
    /// Look much longer for what is in the way of each loop that is left alone, and list it all.
    #[arg(long)]
    pub all_obstacles: bool,
    /// Find the write that feeds each read, and report the channels that this gives.
    #[arg(long)]
    pub dataflow: bool,
    /// Write each network's CSDF model into this folder, as NAME.xml and NAME.json.
    #[arg(long, value_name = "DIR")]
    pub model_dir: Option<PathBuf>,
    /// Start those names with this, in place of the source file's name and a digest.
    #[arg(long, value_name = "PREFIX", requires = "model_dir", value_parser = read_file_name)]
    pub model_name: Option<String>,
    /// Write the paths in profiles and models relative to this folder, not the current one.
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Keep the buffers of each network within this many bytes, such as 4096 or 256KiB.
    #[arg(long, value_name = "BYTES", value_parser = read_bytes)]
    pub memory: Option<u64>,
    /// Size the buffers of each network for this many iterations a second. Held as nanoseconds.
    #[arg(long = "rate", value_name = "RATE", value_parser = read_rate_as_period)]
    pub period: Option<Period>,
    /// Map each network onto this many cores at compile time, or onto the fewest that reach --rate.
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(1..=MOST_CORES))]
    pub cores: Option<usize>,
    /// Keep the delay from input to output within this time, such as 0.002 or 2ms. Held as nanoseconds.
    #[arg(long = "latency", value_name = "SECONDS", requires = "cores", value_parser = read_seconds)]
    pub latency_ns: Option<f64>,
    /// Take the clock and the costs of communication from this file.
    #[arg(long, value_name = "FILE", value_parser = read_platform)]
    pub platform: Option<Platform>,
    /// Put the buffers of --cores into this section of the object file.
    #[arg(long, value_name = "NAME", requires = "cores", value_parser = read_section)]
    pub section: Option<CString>,
    /// On bare metal, add up the tasks' times for kpn_board_print_times.
    #[arg(long, requires = "cores")]
    pub record_times: bool,
    /// Take the tasks' times for --cores from this trace, which KPN_TRACE or a board wrote.
    #[arg(long, value_name = "FILE", requires = "cores", value_parser = read_times)]
    pub times: Option<Times>,
    /// Trust the hints in this file.
    #[arg(long, value_name = "FILE", value_parser = read_hints)]
    pub hints: Option<HintsFile>,
    /// Take trip counts and the odds of branches from this profile.
    #[arg(long, value_name = "FILE", value_parser = read_profile)]
    pub profile: Option<Arc<Profile>>,
    /// Transform nothing, and make the program record its dependences in the file KPN_PROFILE.
    #[arg(long)]
    pub instrument: bool,
    /// As --instrument, but the program stops when it breaks a hint.
    #[arg(long)]
    pub check_hints: bool,
    /// Make the program repeat runs of its networks sequentially, and stop at a difference.
    #[arg(long, conflicts_with = "cores")]
    pub compare: bool,
    /// Run each planned loop sequentially, and stop at the first fact of its plan that is false.
    #[arg(long, conflicts_with_all = ["instrument", "check_hints", "compare"])]
    pub audit: bool,
    /// Make this kind of fact false in every plan, to test that the audit notices.
    #[arg(long, hide = true, value_name = "FACT", requires = "audit")]
    pub falsify: Option<Fact>,
    /// Append what is known of the file's loops to this file, as a line of JSON.
    #[arg(long, value_name = "FILE")]
    pub survey: Option<PathBuf>,
    /// While compiling for LTO, only attach the hints.
    #[arg(long, hide = true)]
    pub at_link: bool,
    /// Print each region, its memory, its dependences and its plan.
    #[arg(long)]
    pub dump: bool,
    /// Print each region function as it was lifted.
    #[arg(long)]
    pub dump_ir: bool,
    /// Print where each named pointer may lead, and what each function reads and writes.
    #[arg(long)]
    pub dump_facts: bool,
    /// Fail on purpose once the loops are planned, to test that the program is left alone.
    #[arg(long, hide = true)]
    pub inject_panic: bool,
    /// The same once the gates are in place.
    #[arg(long, hide = true)]
    pub inject_late_panic: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Scout {
    /// Where networks leave most of the program's time.
    #[default]
    Auto,
    /// Never.
    Off,
    /// In place of all networks.
    Only,
}

/// What `--falsify` can spoil.
#[derive(Clone, Copy, ValueEnum)]
pub enum Fact {
    Range,
    Extent,
    Span,
    Footprint,
    Aliases,
    CopyIn,
    Liveness,
    LastCopy,
    Order,
    Snapshot,
    Room,
    Journal,
    Window,
}

#[derive(Clone)]
pub struct HintsFile {
    pub path: String,
    pub hints: Vec<Hint>,
}

impl Options {
    /// Each option's name, such as `--force`, with `=` at its end if it takes a value.
    pub fn spellings() -> Vec<String> {
        let spelling = |option: &clap::Arg| {
            let sign = if option.get_action().takes_values() { "=" } else { "" };
            Some(format!("--{}{sign}", option.get_long()?))
        };
        Self::command().get_arguments().filter_map(spelling).collect()
    }

    pub fn read(text: &str) -> Result<Self, String> {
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

    /// Whether the dump shows every sequence of nests, and not only those that are transformed.
    pub fn dumps_sequences(&self) -> bool {
        self.dataflow && (self.dump || self.dump_ir)
    }

    pub fn instruments(&self) -> bool {
        self.instrument || self.check_hints
    }

    pub fn surveys(&self) -> bool {
        self.instruments() || self.survey.is_some()
    }

    /// Whether times have to hold for any data.
    pub fn has_deadline(&self) -> bool {
        self.period.is_some() || self.latency_ns.is_some()
    }

    pub fn effort(&self) -> usize {
        self.effort.unwrap_or(if self.force { FORCED_EFFORT } else { 1 })
    }
}

fn read_file_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains('/') {
        return Err("write a file name, and give its folder to --model-dir");
    }
    Ok(text.into())
}

fn read_text(path: &str, most_bytes: u64) -> Result<String, String> {
    let mut text = String::new();
    let read = |file: std::fs::File| file.take(most_bytes + 1).read_to_string(&mut text);
    let bytes = std::fs::File::open(path).and_then(read).map_err(|cause| cause.to_string())?;
    if bytes as u64 > most_bytes {
        return Err(match most_bytes >> 20 {
            0 => format!("the file exceeds the limit of {} KiB", most_bytes >> 10),
            most => format!("the file exceeds the limit of {most} MiB"),
        });
    }
    Ok(text)
}

fn read_times(path: &str) -> Result<Times, String> {
    Times::read(&read_text(path, Times::MOST_BYTES)?).map_err(|cause| cause.to_string())
}

fn read_platform(path: &str) -> Result<Platform, String> {
    Platform::read(&read_text(path, Platform::MOST_BYTES)?).map_err(|cause| cause.to_string())
}

fn read_section(text: &str) -> Result<CString, &'static str> {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "._$-".contains(it));
    CString::new(text)
        .ok()
        .filter(|_| is_plain && !text.is_empty())
        .ok_or("write a section's name, such as .bss.shared")
}

fn read_seconds(text: &str) -> Result<f64, &'static str> {
    let text = text.trim().to_lowercase();
    let units = [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("", 1e9)];
    let ns = units
        .into_iter()
        .find_map(|(unit, ns)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * ns));
    ns.filter(|ns| ns.is_finite() && *ns > 0.0).ok_or("write a time above 0, such as 0.002 or 2ms")
}

fn read_hints(path: &str) -> Result<HintsFile, String> {
    let hints = kpn_hints::read(&read_text(path, kpn_hints::MOST_BYTES)?)?;
    Ok(HintsFile { path: path.into(), hints })
}

fn read_profile(path: &str) -> Result<Arc<Profile>, String> {
    let runs = Run::read_all(&read_text(path, Run::MOST_BYTES)?)?;
    Ok(Arc::new(Profile::new(&runs, &[])))
}

fn read_bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or("write a size above 0, such as 4096 or 256KiB")
}

fn read_rate_as_period(text: &str) -> Result<Period, &'static str> {
    let period = parse_period(text).ok().filter(|rate| *rate.numer() > 0).and_then(|rate| {
        Some(Period::new(rate.denom().checked_mul(1_000_000_000)?, *rate.numer()))
    });
    period.ok_or("write iterations a second, above 0, such as 48000, 29.97 or 1/60")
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
    fn limits_are_read_exactly() {
        let options = Options::read("--memory=256KiB --rate=29.97").unwrap();
        assert_eq!(options.memory, Some(256 << 10));
        assert_eq!(options.period, Some(Period::new(100_000_000_000, 2997)));
        for text in ["0.002", "2ms", "'2000 US'", "2e-3s"] {
            let options = Options::read(&format!("--cores=2 --latency={text}")).unwrap();
            assert_eq!(options.latency_ns, Some(2e6), "{text}");
        }
        for text in [
            "--latency=0",
            "--latency=nan",
            "--section=a,b",
            "--memory=0",
            "--memory=lots",
            "--rate=0",
            "--rate=1/0",
            "--rate=-1",
        ] {
            assert!(Options::read(text).is_err_and(|error| error.contains("write ")), "{text}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let message = Options::read("--froce").err().unwrap();
        assert!(message.contains("'--froce'") && message.contains("'--force'"), "{message}");
    }
}
