//! The machine that a network is mapped onto, and the TOML file that describes it.

use crate::Error;
use serde::Deserialize;
use std::ops::{Range, RangeInclusive};
use toml::Spanned;

const VERSION: i64 = 1;

/// What task times are taken to be for, unless the file says otherwise.
pub const REFERENCE_MHZ: f64 = 3000.0;
const MEGAHERTZ: RangeInclusive<f64> = 0.001..=1e6;
const CYCLES: RangeInclusive<f64> = 0.0..=1e9;

#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    pub name: String,
    pub cores: usize,
    pub clock_mhz: f64,
    /// How many times as long a task takes here as its given time.
    pub slowdown: f64,
    /// What a core pays for each firing.
    pub firing_ns: f64,
    /// What it pays for each byte that it reads from another core.
    pub byte_ns: f64,
    /// Of each core; `None` if buffers are in shared memory.
    pub local_bytes: Option<u64>,
    pub mesh: Option<Mesh>,
}

/// Cores are numbered row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mesh {
    pub columns: usize,
    /// Added to [`Platform::byte_ns`] for each hop.
    pub hop_ns: f64,
}

impl Mesh {
    pub fn hops(self, a: usize, b: usize) -> usize {
        let columns = self.columns;
        (a / columns).abs_diff(b / columns) + (a % columns).abs_diff(b % columns)
    }
}

impl Platform {
    pub const MOST_CORES: usize = 256;
    pub const MOST_BYTES: u64 = 64 << 10;

    /// Communication is free.
    pub fn ideal(cores: usize) -> Self {
        let (firing_ns, byte_ns) = (0.0, 0.0);
        let name = "ideal".into();
        Self {
            name,
            cores,
            clock_mhz: REFERENCE_MHZ,
            slowdown: 1.0,
            firing_ns,
            byte_ns,
            local_bytes: None,
            mesh: None,
        }
    }

    /// Round figures for cores with coherent caches: two misses a firing, and 20 GB/s.
    pub fn shared_memory(cores: usize) -> Self {
        Self { name: "shared memory".into(), firing_ns: 200.0, byte_ns: 0.05, ..Self::ideal(cores) }
    }

    pub(crate) fn transfer_ns(&self, bytes: u64, from: usize, to: usize) -> f64 {
        if from == to {
            return 0.0;
        }
        let route_ns = self.mesh.map_or(0.0, |mesh| mesh.hop_ns * mesh.hops(from, to) as f64);
        bytes as f64 * (self.byte_ns + route_ns)
    }

    pub fn read(text: &str) -> Result<Self, Error> {
        let text = Text(text.trim_start_matches('\u{feff}'));
        // Another version may have other keys, so this comes first.
        let Versioned { version } = text.parse()?;
        if *version.get_ref() != VERSION {
            return Err(text.mistake(version.span(), format!("this kpn reads version {VERSION}")));
        }
        let file: File = text.parse()?;
        let cores = text.within("cores", &file.cores, 1..=Self::MOST_CORES as i64)?;
        let clock = text.within("clock_mhz", &file.clock_mhz, MEGAHERTZ)?;
        let reference = file.reference_mhz.map(|mhz| text.within("reference_mhz", &mhz, MEGAHERTZ));
        let ns = |key, cycles: &Option<Spanned<f64>>| match cycles {
            Some(cycles) => Ok(text.within(key, cycles, CYCLES)? * 1e3 / clock),
            None => Ok(0.0),
        };
        let mesh = file.mesh.map(|mesh| {
            let columns = text.within("columns", &mesh.columns, 1..=cores)?;
            let rows = text.within("rows", &mesh.rows, 1..=cores)?;
            if columns * rows != cores {
                let message = format!("{columns} columns and {rows} rows are not {cores} cores");
                return Err(text.mistake(mesh.rows.span(), message));
            }
            Ok(Mesh { columns: columns as usize, hop_ns: ns("hop_cycles", &mesh.hop_cycles)? })
        });
        Ok(Self {
            name: file.name.unwrap_or_else(|| "unnamed".into()),
            cores: cores as usize,
            clock_mhz: clock,
            slowdown: reference.transpose()?.unwrap_or(REFERENCE_MHZ) / clock,
            firing_ns: ns("firing_cycles", &file.firing_cycles)?,
            byte_ns: ns("byte_cycles", &file.byte_cycles)?,
            local_bytes: file.local_memory.map(|size| text.bytes(&size)).transpose()?,
            mesh: mesh.transpose()?,
        })
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: Spanned<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    name: Option<String>,
    cores: Spanned<i64>,
    clock_mhz: Spanned<f64>,
    reference_mhz: Option<Spanned<f64>>,
    local_memory: Option<Spanned<toml::Value>>,
    firing_cycles: Option<Spanned<f64>>,
    byte_cycles: Option<Spanned<f64>>,
    mesh: Option<MeshTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MeshTable {
    columns: Spanned<i64>,
    rows: Spanned<i64>,
    hop_cycles: Option<Spanned<f64>>,
}

#[derive(Clone, Copy)]
struct Text<'a>(&'a str);

impl Text<'_> {
    fn mistake(self, place: Range<usize>, message: String) -> Error {
        let line = 1 + self.0.bytes().take(place.start).filter(|&byte| byte == b'\n').count();
        Error::Line { line, message }
    }

    fn parse<T: serde::de::DeserializeOwned>(self) -> Result<T, Error> {
        toml::from_str(self.0).map_err(|cause| {
            let message =
                cause.message().replace("i64", "a whole number").replace("f64", "a number");
            self.mistake(cause.span().unwrap_or_default(), message)
        })
    }

    fn within<T>(self, key: &str, value: &Spanned<T>, range: RangeInclusive<T>) -> Result<T, Error>
    where
        T: Copy + PartialOrd + std::fmt::Display,
    {
        if range.contains(value.get_ref()) {
            return Ok(*value.get_ref());
        }
        let message = format!("{key} must be from {} to {}", range.start(), range.end());
        Err(self.mistake(value.span(), message))
    }

    fn bytes(self, size: &Spanned<toml::Value>) -> Result<u64, Error> {
        let bytes = match size.get_ref() {
            toml::Value::Integer(bytes) => u64::try_from(*bytes).ok(),
            toml::Value::String(text) => parse_size::parse_size(text).ok(),
            _ => None,
        };
        let advice = "write a size above 0, such as 4096 or \"256KiB\"";
        bytes.filter(|&bytes| bytes > 0).ok_or_else(|| self.mistake(size.span(), advice.into()))
    }
}
