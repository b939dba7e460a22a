//! The rate that each size of a network's ring allows.

use anyhow::Result;
use kpn_csdf::{Budget, Buffer, Channel, Graph, Sizing, Unit, pareto_front, sdf3};
use serde::Deserialize;
use serde_json::{Value, json};

const STEPS: u64 = Budget::DEFAULT_STEPS / 10;

#[derive(Deserialize)]
pub struct Ring {
    slots: u64,
    bytes: u64,
    slot_bytes: u64,
    fixed_bytes: u64,
    bytes_assumed: bool,
}

pub fn describe(xml: &str, ring: &Ring) -> Result<Value> {
    let graph = with_open_ring(&sdf3::read(xml)?)?;
    let front = pareto_front(&graph, Unit::Tokens, &mut Budget::new(STEPS))?;
    let point = |sizing: &Sizing| {
        let period = sizing.period.filter(|period| *period.numer() > 0)?;
        Some(json!({
            "slots": sizing.total,
            "bytes": ring.fixed_bytes as f64 + sizing.total as f64 * ring.slot_bytes as f64,
            "rate": 1e9 * *period.denom() as f64 / *period.numer() as f64,
        }))
    };
    Ok(json!({
        "points": front.points.iter().filter_map(point).collect::<Value>(),
        "complete": front.complete,
        "slots": ring.slots,
        "bytes": ring.bytes,
        "assumed": ring.bytes_assumed,
    }))
}

/// The sidecar's graph without its capacities. A slot holds every buffer, so the number of slots
/// is the only size that the code can vary.
fn with_open_ring(sized: &Graph) -> Result<Graph> {
    let mut graph = Graph::new(sized.name());
    for (_, actor) in sized.actors() {
        graph.add_actor(&actor.name, actor.durations.clone())?;
    }
    for (_, channel) in sized.channels().filter(|(_, it)| !it.name.ends_with("_space")) {
        let buffer = if channel.name == "slots" { channel.buffer.clone() } else { Buffer::Unsized };
        graph.add_channel(Channel { buffer, ..channel.clone() })?;
    }
    Ok(graph)
}
