//! Turns estimates and measurements into times on the target, and prices what the static runtime does.

use super::buffers::{Buffer, Kind};
use super::chain::Chain;
use crate::options::Options;
use crate::program::processor::{Processor, REFERENCE_MHZ};
use kpn_mapping::{NetworkId, Platform};

/// Instructions of the bare-metal runtime and `boards/port.c`, as counted on RV32IM: for a firing
/// with its waits and its wake-up, for each buffer of a batch that begins, and for four bytes of a copy.
const FIRING: f64 = 190.0;
const BUFFER: f64 = 25.0;
const COPIED_WORD: f64 = 6.0;

pub struct Timing {
    pub processor: Processor,
    pub clock_mhz: f64,
    pub clock_is_assumed: bool,
    /// Nanoseconds for each task and iteration, on the target.
    pub measured: Option<Vec<f64>>,
    /// What a core pays for each byte from another.
    pub byte_ns: f64,
    firing_ns: f64,
}

impl Timing {
    pub fn new(processor: Processor, options: &Options, network: Option<NetworkId>) -> Self {
        let platform = options.platform.as_ref();
        let clock_mhz = platform.map_or(processor.usual_mhz(), |it| it.clock_mhz);
        let (byte_ns, firing_ns) = match processor.is_bare_metal {
            true => (0.0, FIRING * 1e3 / clock_mhz),
            false => {
                let Platform { byte_ns, firing_ns, .. } = Platform::shared_memory(1);
                (byte_ns, firing_ns)
            }
        };
        let given = |ns: fn(&Platform) -> f64| platform.map(ns).filter(|&ns| ns > 0.0);
        let measured = options.times.as_ref().zip(network).and_then(|(times, network)| {
            let slowdown =
                platform.filter(|_| !times.is_of_a_board()).map_or(1.0, |it| it.slowdown);
            Some(times.of(network)?.into_iter().map(|ns| ns * slowdown).collect())
        });
        Self {
            processor,
            clock_mhz,
            clock_is_assumed: platform.is_none(),
            measured,
            byte_ns: given(|it| it.byte_ns).unwrap_or(byte_ns),
            firing_ns: given(|it| it.firing_ns).unwrap_or(firing_ns),
        }
    }

    /// Of an estimate.
    pub fn on_target(&self, ns: f64) -> f64 {
        ns * REFERENCE_MHZ / self.clock_mhz
    }

    pub fn of_cycles(&self, cycles: f64) -> f64 {
        cycles * 1e3 / self.clock_mhz
    }

    /// What one firing of `task` costs besides its iterations.
    pub fn firing_ns(&self, chain: &Chain, task: usize) -> f64 {
        let is_saved = |it: &&Buffer| {
            matches!(it.kind, Kind::State { .. }) && it.kind.homes().1 && it.writers.contains(&task)
        };
        let copied =
            chain.buffers.iter().filter(is_saved).map(|it| it.bytes.assumed as f64).sum::<f64>();
        if !self.processor.is_bare_metal {
            return self.firing_ns + copied * self.byte_ns;
        }
        let passes = usize::from(task == 0) + usize::from(copied > 0.0);
        self.firing_ns
            + self.of_cycles(
                BUFFER * (passes * chain.buffers.len()) as f64 + COPIED_WORD * copied / 4.0,
            )
    }

    /// What a prediction rests on.
    pub fn basis(&self) -> String {
        match self {
            Self { measured: Some(_), .. } => "the measured times".into(),
            Self { clock_is_assumed: false, .. } => {
                format!("the estimated times at {} MHz", self.clock_mhz)
            }
            _ => format!(
                "the estimated times at an assumed {} MHz, which --platform sets",
                self.clock_mhz
            ),
        }
    }
}
