//! The balance equations: how often each actor runs through its phases in one iteration.

use num_integer::Integer;
use num_rational::Ratio;

use crate::limits::{self, at_most, wide_sum};
use crate::{ActorId, Error, Graph};

/// The smallest positive solution, for each connected part of the graph on its own.
pub(crate) fn repetition_vector(graph: &Graph) -> Result<Vec<u64>, Error> {
    let mut neighbours = vec![Vec::new(); graph.actors().len()];
    for (id, channel) in graph.channels() {
        match (wide_sum(&channel.produce), wide_sum(&channel.consume)) {
            (0, 0) => {}
            (0, _) | (_, 0) => return Err(Error::Inconsistent(channel.name.clone())),
            (produced, consumed) => {
                let ratio = Ratio::new(produced, consumed);
                neighbours[channel.source.0].push((id, channel.target.0, ratio));
                neighbours[channel.target.0].push((id, channel.source.0, ratio.recip()));
            }
        }
    }
    // Keeping every number within the limit keeps the product of any two within 128 bits.
    let bounded = |count: u128, actor: usize| {
        let name = &graph[ActorId(actor)].name;
        at_most(count, limits::COUNT, || format!("the repetition vector, near actor '{name}',"))
    };

    let mut relative = vec![None; neighbours.len()];
    let mut repetitions = vec![0; neighbours.len()];
    for root in 0..neighbours.len() {
        if relative[root].is_some() {
            continue;
        }
        let one = Ratio::from(1u128);
        relative[root] = Some(one);
        let mut part = vec![(root, one)];
        let mut scale = 1u128;
        let mut visited = 0;
        while let Some(&(actor, count)) = part.get(visited) {
            visited += 1;
            bounded(*count.numer(), actor)?;
            bounded(*count.denom(), actor)?;
            scale = bounded(scale.lcm(count.denom()), actor)?.into();
            for &(channel, other, ratio) in &neighbours[actor] {
                let implied = count * ratio;
                match relative[other].replace(implied) {
                    None => part.push((other, implied)),
                    Some(known) if known == implied => {}
                    Some(_) => return Err(Error::Inconsistent(graph[channel].name.clone())),
                }
            }
        }
        for (actor, count) in part {
            repetitions[actor] = bounded((count * scale).to_integer(), actor)?;
        }
    }
    Ok(repetitions)
}
