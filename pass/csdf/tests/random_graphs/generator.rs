//! Random connected, consistent graphs. Some deadlock.

use fastrand::Rng;
use kpn_csdf::{ActorId, Buffer, Channel, Graph};
use num_integer::Integer;

pub struct Shape {
    pub actors: usize,
    pub extra_channels: usize,
    pub repetitions: u64,
}

pub struct Sample {
    pub graph: Graph,
    /// Per actor, in one iteration.
    pub firings: Vec<u64>,
}

pub fn sample(seed: u64, shape: &Shape) -> Sample {
    let mut rng = Rng::with_seed(seed);
    let mut graph = Graph::new(format!("seed {seed}"));
    let mut actors = Vec::new();
    for index in 0..rng.usize(2..=shape.actors) {
        // The first actor takes time and is serial, so that the simulator's clock always moves.
        let shortest = u64::from(index == 0);
        let durations = (0..rng.usize(1..=3)).map(|_| rng.u64(shortest..=4)).collect();
        let add = if index == 0 || rng.bool() { Graph::add_serial_actor } else { Graph::add_actor };
        let id = add(&mut graph, &format!("a{index}"), durations).unwrap();
        actors.push((id, rng.u64(1..=shape.repetitions)));
    }
    let count = actors.len();
    let mut ends: Vec<_> = (1..count).map(|target| (rng.usize(..target), target)).collect();
    ends.extend(
        (0..rng.usize(..=shape.extra_channels)).map(|_| (rng.usize(..count), rng.usize(..count))),
    );

    for (index, (from, to)) in ends.into_iter().enumerate() {
        let ((source, source_cycles), (target, target_cycles)) = (actors[from], actors[to]);
        let traffic = source_cycles.lcm(&target_cycles) * rng.u64(1..=2);
        let spread = |rng: &mut Rng, actor: ActorId, cycles: u64| {
            let mut rates = vec![0; graph[actor].durations.len()];
            for _ in 0..traffic / cycles {
                *rng.choice(&mut rates).unwrap() += 1;
            }
            rates
        };
        let mut rates =
            || (spread(&mut rng, source, source_cycles), spread(&mut rng, target, target_cycles));
        let ((produce, consume), (claim, release)) = (rates(), rates());
        let most_tokens = match from < to {
            true => 2 * u64::from(rng.bool()),
            false => 3 * (traffic / source_cycles + traffic / target_cycles),
        };
        let channel = Channel {
            initial_tokens: rng.u64(..=most_tokens),
            token_bytes: rng.u64(1..=3),
            buffer: if rng.u8(..5) == 0 { Buffer::Window { claim, release } } else { Buffer::Fifo },
            ..Channel::new(format!("c{index}"), source, produce, target, consume)
        };
        graph.add_channel(channel).unwrap();
    }
    let common = actors.iter().fold(0, |common, (_, cycles)| cycles.gcd(&common));
    let firings =
        actors.iter().map(|&(id, cycles)| cycles / common * graph[id].durations.len() as u64);
    Sample { firings: firings.collect(), graph }
}
