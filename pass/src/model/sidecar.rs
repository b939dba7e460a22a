//! Names and writes the files of a network's model.

use super::chain::Chain;
use super::goal::{Ring, STEPS};
use super::graph::Model;
use super::json::{Report, Sized};
use super::mapping::Mapping;
use super::naming::Source;
use super::rates::Rates;
use super::strips::Strips;
use crate::options::Options;
use kpn_csdf::{Budget, Capacities, ChannelId, Error, Goal, Unit, Verdict, analyze, sdf3, size};
use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Characters of a file's or function's name that are kept, so that the whole fits any file system.
const LONGEST_PART: usize = 80;

/// Does nothing without `--model-dir`. An error is fit to show to the user.
pub fn write(
    source: &Source,
    chain: Chain,
    ring: &Ring,
    mapping: Option<&Mapping>,
    (options, clock_mhz): (&Options, f64),
) -> Result<(), String> {
    let Some(folder) = &options.model_dir else { return Ok(()) };
    let prefix = options.model_name.clone().unwrap_or_else(|| prefix(source, &chain));
    let name = format!("{prefix}.{}.{}", plain(&source.function()), source.ordinal);
    let files =
        compose(source, chain, ring, mapping, (options, clock_mhz), &name).map_err(|cause| {
            format!("kpn cannot model the loop in '{}': {cause}", source.function())
        })?;

    fs::create_dir_all(folder)
        .map_err(|cause| format!("--model-dir: cannot create {}: {cause}", folder.display()))?;
    files.into_iter().try_for_each(|(extension, text)| {
        let path = folder.join(format!("{name}.{extension}"));
        fs::write(&path, text)
            .map_err(|cause| format!("--model-dir: cannot write {}: {cause}", path.display()))
    })
}

fn compose(
    source: &Source,
    mut chain: Chain,
    ring: &Ring,
    mapping: Option<&Mapping>,
    (options, clock_mhz): (&Options, f64),
    name: &str,
) -> Result<Vec<(&'static str, String)>, Error> {
    let strips = mapping.and_then(|it| Strips::of(source.network, Some(it.batch_units)));
    let fixed = mapping.filter(|_| strips.is_some() || chain.strips.is_none());
    chain.strips = strips.or(chain.strips);
    let (chain, rates, budget) =
        (&chain, Rates::of(source.lifted, source.network), &mut Budget::new(STEPS));
    // A strip is a whole batch.
    let units = |mapping: &Mapping| if chain.strips.is_some() { 1 } else { mapping.batch_units };
    let slots = fixed.map_or(ring.slots, |mapping| mapping.slots * units(mapping));
    let model = Model::of_ring(chain, Some(&rates), &plain(name))?.with_channels(slots)?;
    // The ring comes in whole slots, so it may be faster than the channels have to be.
    let goal = match rates.units() {
        1 => Goal::Period(ring.period.max(options.period.unwrap_or(ring.period))),
        _ => Goal::MaxThroughput,
    };
    let sized = match fixed {
        Some(mapping) => {
            let capacities = capacities(chain, &model, mapping);
            let period = match analyze(&model.graph.with_capacities(&capacities)?, budget)?.verdict
            {
                Verdict::Live(timing) => timing.throughput.ok().map(|it| it.period),
                _ => None,
            };
            Sized { capacities, period, is_minimal: false }
        }
        None => {
            let sizing = size(&model.graph, goal, Unit::Bytes, budget)?;
            Sized {
                capacities: sizing.capacities,
                period: sizing.period,
                is_minimal: sizing.optimal,
            }
        }
    };
    let xml = sdf3::write(&model.graph.with_capacities(&sized.capacities)?);
    let json = Report { source, chain, ring, mapping, model: &model, sized: &sized }
        .json(name, options, clock_mhz);
    let mapped = mapping.and_then(|mapping| mapping.graph.as_ref()).map(sdf3::write);
    let files = [("xml", xml), ("json", format!("{json:#}\n"))].into_iter();
    Ok(files.chain(mapped.map(|xml| ("mapped.xml", xml))).collect())
}

/// The tokens that each channel has room for in the arena.
fn capacities(chain: &Chain, model: &Model, mapping: &Mapping) -> Capacities {
    let of_channel = |(&index, &channel): (&usize, &ChannelId)| {
        let (buffer, batches) = (&chain.buffers[index], *mapping.capacities.get(index)?);
        let halo =
            buffer.window.as_ref().filter(|_| chain.strips.is_some()).map_or(0, |it| it.halo);
        let units =
            if buffer.window.is_none() && chain.strips.is_some() { 1 } else { mapping.batch_units };
        let batches = if batches == 0 { mapping.slots } else { batches };
        let tokens = match model.units() as u64 {
            1 => batches * units * model.tokens(buffer),
            cycle => {
                (batches * units).div_ceil(cycle) * model.graph[channel].produce.iter().sum::<u64>()
            }
        };
        Some((channel, tokens + halo))
    };
    model.channels.iter().filter_map(of_channel).collect()
}

/// The source file's name, and a digest that tells it from other files of that name.
fn prefix(source: &Source, chain: &Chain) -> String {
    let host = source.lifted.boundary.host;
    let functions = host.module().functions().into_iter();
    let exported: Vec<_> = functions.filter(|f| f.has_body() && !f.value().is_local()).collect();
    let files: BTreeSet<_> =
        exported.iter().filter_map(|f| Some(f.first_location()?.file())).collect();
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    if files.is_empty() {
        // Without locations a file is known only by what it holds.
        exported.iter().for_each(|function| function.name().hash(&mut hasher));
        chain.stages.iter().for_each(|stage| stage.time.hash(&mut hasher));
        chain.buffers.iter().for_each(|buffer| buffer.size.hash(&mut hasher));
    }
    let file = host.first_location().map(|at| at.file()).unwrap_or_default();
    let stem = file.file_stem().map_or("kpn".into(), |stem| plain(&stem.to_string_lossy()));
    format!("{stem}-{:012x}", hasher.finish() >> 16)
}

/// Safe in a file's name, a shell and XML.
fn plain(name: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' };
    name.chars().take(LONGEST_PART).map(keep).collect()
}
