//! Measured task times, from the totals in a trace that `KPN_TRACE` wrote.

use crate::Error;
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use std::collections::BTreeMap;
use std::fmt;

pub(crate) const TRACE_FORMAT: &str = "kpn-trace";
pub(crate) const TRACE_VERSION: u32 = 1;

/// Names a network in every build of its file, with or without source positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NetworkId(u32);

impl NetworkId {
    /// `ordinal` counts the file's networks from 1. The suffix of a copied function is ignored.
    pub fn new(function: &str, ordinal: usize, tasks: usize) -> Self {
        let function = function.split('.').next().unwrap_or_default();
        // FNV-1a, since the standard hasher may change from one Rust to the next.
        let mix = |digest: u32, byte: u8| (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        Self(format!("{function} {ordinal} {tasks}").bytes().fold(0x811c_9dc5, mix) >> 1)
    }

    /// Under 2^31, so it is the same in a signed or an unsigned word of any target.
    pub fn word(self) -> u32 {
        self.0
    }
}

impl fmt::Display for NetworkId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:08x}", self.0)
    }
}

/// The shape of a wavefront's iterations.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Front {
    /// The positions in an iteration.
    pub span: u64,
    /// The positions from one iteration's start to the next's.
    pub skew: u64,
}

/// Totals over all runs of one network.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub runs: u64,
    pub iterations: u64,
    /// What the batches divide: iterations, or the rows of each where the network is in strips.
    pub units: u64,
    pub wall_ns: f64,
    pub busy_ns: Vec<f64>,
    pub front: Option<Front>,
}

#[derive(Clone, Debug, Default)]
pub struct Times {
    networks: BTreeMap<NetworkId, Measured>,
    is_of_a_board: bool,
}

impl Times {
    /// The runtime stops writing at half of this.
    pub const MOST_BYTES: u64 = 256 << 20;

    pub fn read(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct File {
            #[serde(rename = "otherData")]
            header: Header,
            trace_events: Times,
        }
        let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| Error::Input(format!("not a usable trace: {cause}")))?;
        Ok(Self { is_of_a_board: file.header.board, ..file.trace_events })
    }

    /// If so, its times are the target's own.
    pub fn is_of_a_board(&self) -> bool {
        self.is_of_a_board
    }

    /// `None` if the network completed no iteration.
    pub fn measured(&self, network: NetworkId) -> Option<&Measured> {
        self.networks.get(&network).filter(|found| found.iterations > 0 && found.units > 0)
    }

    /// Each task's mean time for one iteration of the loop, in nanoseconds.
    pub fn of(&self, network: NetworkId) -> Option<Vec<f64>> {
        let found = self.measured(network)?;
        Some(found.busy_ns.iter().map(|ns| ns / found.iterations as f64).collect())
    }

    fn add(&mut self, event: Event) -> Result<(), &'static str> {
        let Some(Arguments { network: Some(id), units, iterations, busy_ns, wavefront }) =
            event.args
        else {
            return Ok(());
        };
        let id = u32::from_str_radix(&id, 16).map_err(|_| "a network is not hexadecimal")?;
        let total = self.networks.entry(NetworkId(id)).or_default();
        if total.runs == 0 {
            total.busy_ns = vec![0.0; busy_ns.len()];
        } else if total.busy_ns.len() != busy_ns.len() {
            return Err("two runs of a network differ in their tasks");
        }
        total.runs += 1;
        total.iterations = total.iterations.saturating_add(iterations);
        total.units = total.units.saturating_add(units);
        total.wall_ns += event.dur * 1e3;
        total.busy_ns.iter_mut().zip(busy_ns).for_each(|(sum, ns)| *sum += ns as f64);
        total.front = wavefront.or(total.front);
        Ok(())
    }
}

/// Checked as it is read, so that another version is named before its events can confuse.
#[derive(Deserialize)]
#[serde(try_from = "HeaderFields")]
struct Header {
    board: bool,
}

#[derive(Deserialize)]
struct HeaderFields {
    format: String,
    version: u32,
    simulated: bool,
    #[serde(default)]
    board: bool,
}

impl TryFrom<HeaderFields> for Header {
    type Error = String;

    fn try_from(fields: HeaderFields) -> Result<Self, String> {
        if fields.format != TRACE_FORMAT {
            Err(format!("its format is not \"{TRACE_FORMAT}\""))
        } else if fields.version != TRACE_VERSION {
            Err(format!("this kpn reads version {TRACE_VERSION}, and found {}", fields.version))
        } else if fields.simulated {
            Err("it is simulated and not measured".into())
        } else {
            Ok(Self { board: fields.board })
        }
    }
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    dur: f64,
    args: Option<Arguments>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Arguments {
    network: Option<String>,
    units: u64,
    iterations: u64,
    busy_ns: Vec<u64>,
    wavefront: Option<Front>,
}

/// Sums the events as they pass, since a trace may hold a million.
impl<'de> Deserialize<'de> for Times {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Sum;
        impl<'de> Visitor<'de> for Sum {
            type Value = Times;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a list of events")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<Times, A::Error> {
                let mut times = Times::default();
                while let Some(event) = events.next_element()? {
                    times.add(event).map_err(serde::de::Error::custom)?;
                }
                Ok(times)
            }
        }
        input.deserialize_seq(Sum)
    }
}
