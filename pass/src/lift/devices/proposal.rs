//! Guesses the devices of a loop, so that a remark can give the hints that would make it a pipeline.
//! Outside effects with no real work between them are taken for one device.

use super::barrier_words;
use super::names::{Names, Place};
use crate::hints::marks::{self, Promise};
use crate::llvm::{Analyses, Loop, Value};
use crate::program::cost::{self, Profile};
use crate::program::pointers::{constant_part, object_size};
use crate::program::{Program, devices, flow};
use kpn_hints::{Bytes, Device, Hint, Kind, Target, Touch};
use kpn_network::Interval;
use std::collections::{BTreeMap, BTreeSet};

/// Of an iteration: the work that separates two devices, and the most in accesses to a buffer.
const LEAST_GAP: f64 = 0.1;
const MOST_IN_BUFFER: f64 = 0.1;

/// What to take for a device's buffer, of the memory that a handler or a device could reach.
#[derive(Clone, Copy, PartialEq)]
pub enum Caution {
    /// What the loop only reads or only writes, and all that the file itself exposes.
    High,
    /// Only the former.
    Low,
}

#[derive(Clone, Default)]
pub struct Proposal {
    pub hints: Vec<Hint>,
    /// What a device could reach, and the hints promise that it does not use.
    pub unshared: BTreeSet<String>,
}

#[derive(Default)]
struct Cluster {
    /// In the code.
    start: usize,
    /// The name that a hint has given to some of it.
    known: Option<String>,
    registers: Vec<Place>,
    buffers: Vec<Place>,
    calls: Vec<Value>,
}

impl Cluster {
    fn meets(&self, other: &Self) -> bool {
        let callees = |it: &Self| Vec::from_iter(it.calls.iter().map(|call| call.called()));
        self.registers.iter().any(|own| other.registers.iter().any(|it| it.meets(own)))
            || callees(self).iter().any(|callee| callees(other).contains(callee))
            || (self.known.is_some() && self.known == other.known)
    }

    fn absorb(&mut self, other: Self) {
        self.known = self.known.take().or(other.known);
        self.registers.extend(other.registers);
        self.calls.extend(other.calls);
    }
}

/// What the loop does with a variable that is no register.
#[derive(Default)]
struct Usage {
    places: Vec<Place>,
    first: usize,
    last: usize,
    reads: bool,
    writes: bool,
    weight: f64,
}

/// `None` unless there are two devices, and a name for all that they use. Marks the calls that the
/// hints give effects.
pub(super) fn make(
    program: &Program,
    names: &Names,
    (analyses, of): (&Analyses, Loop),
    code: &[Value],
    caution: Caution,
) -> Option<Proposal> {
    let profile = Profile::of(program, of.header().function(), analyses);
    let whole = profile.iteration_cost(of);
    let share = |it: Value| {
        let block = it.block().expect("an instruction");
        cost::of_instruction(program, it) * profile.per_iteration(block, of) / whole
    };
    let mut clusters = cluster(program, names, (of, code), &share)?;

    let open = program.open_to_handlers(names.boundary.host);
    let mut usages: BTreeMap<String, Usage> = BTreeMap::new();
    for (at, &instruction) in
        code.iter().enumerate().filter(|it| !devices::is_outside_effect(*it.1))
    {
        for used in names.of(instruction) {
            let is_open = program.points_to().may_share_object(&used.targets, &open)
                && !program.devices.iter().any(|it| used.is_of(it));
            for place in used
                .places
                .into_iter()
                .filter(|it| is_open && it.root.is_some_and(|it| !it.is_read_only()))
            {
                let usage = usages
                    .entry(place.name.clone()?)
                    .or_insert(Usage { first: at, ..Usage::default() });
                (usage.last, usage.weight) = (at, usage.weight + share(instruction));
                *(if used.writes { &mut usage.writes } else { &mut usage.reads }) = true;
                usage.places.push(place);
            }
        }
    }
    let mut proposal = Proposal::default();
    let is_given = |place: &Place, clusters: &[Cluster]| {
        let calls = clusters.iter().flat_map(|it| &it.calls).flat_map(|&call| names.of(call));
        calls.flat_map(|it| it.places).any(|it| it.meets(place))
    };
    for (name, usage) in &usages {
        let is_exposed = usage.places[0].root.is_some_and(|it| it.is_variable() && it.is_local());
        let is_buffer = match usage.reads != usage.writes {
            true => is_exposed || usage.weight <= MOST_IN_BUFFER,
            false => is_exposed && caution == Caution::High,
        };
        let owner = match usage.reads {
            true => clusters.iter().rposition(|it| it.start <= usage.first).unwrap_or(0),
            false => {
                clusters.iter().position(|it| it.start >= usage.last).unwrap_or(clusters.len() - 1)
            }
        };
        match () {
            () if is_given(&usage.places[0], &clusters) => {}
            () if is_buffer => clusters[owner].buffers.extend(usage.places.iter().cloned()),
            () => _ = proposal.unshared.insert(name.clone()),
        }
    }

    for (index, own) in clusters.iter().enumerate() {
        let name = own.known.clone().unwrap_or_else(|| match index {
            0 => "source".into(),
            _ if index + 1 == clusters.len() => "sink".into(),
            _ => format!("device{}", index + 1),
        });
        let is_whole = |place: &Place| {
            let others = clusters.iter().filter(|it| it.start != own.start);
            !others
                .flat_map(|it| it.registers.iter().chain(&it.buffers))
                .any(|it| it.name == place.name)
                && place.name.as_ref().is_some_and(|it| !proposal.unshared.contains(it))
        };
        let mut device = Device {
            name,
            registers: spell(&own.registers, is_whole)?,
            buffers: spell(&own.buffers, is_whole)?,
            ..Device::default()
        };
        let mut with_arguments = BTreeMap::new();
        for &call in &own.calls {
            let (callee, touches) =
                (call.callee()?.name(), touches(program, names, call, index == 0));
            if touches.is_empty() {
                device.calls.extend((!device.calls.contains(&callee)).then_some(callee));
            } else {
                let touches = with_arguments.entry(callee).or_insert(touches);
                marks::mark_call(
                    call,
                    &Promise { kind: Kind::Device, label: String::new() },
                    touches,
                )
                .ok()?;
            }
        }
        let hint = |device, touches| Hint {
            device: Some(device),
            touches,
            ..Hint::new(Kind::Device, "", None)
        };
        let bare = Device { name: device.name.clone(), ..Device::default() };
        proposal.hints.extend((device != bare).then(|| hint(device, Vec::new())));
        let drivers = with_arguments.into_iter();
        proposal
            .hints
            .extend(drivers.map(|(call, touches)| {
                hint(Device { calls: vec![call], ..bare.clone() }, touches)
            }));
    }
    Some(proposal).filter(|it| !it.hints.is_empty())
}

fn cluster(
    program: &Program,
    names: &Names,
    (of, code): (Loop, &[Value]),
    share: &dyn Fn(Value) -> f64,
) -> Option<Vec<Cluster>> {
    let (mut clusters, mut flags, mut gap) = (Vec::<Cluster>::new(), Cluster::default(), 1.0);
    for (at, &instruction) in code.iter().enumerate() {
        let is_usual = |it: Value| !flow::is_fatal(it.block().expect("an instruction"));
        if !devices::is_outside_effect(instruction)
            || barrier_words(instruction).is_some()
            || !is_usual(instruction)
        {
            gap += share(instruction);
            continue;
        }
        let uses = names.of(instruction);
        let is_own = |it: &&Device| {
            devices::is_of_driver(instruction, it) || uses.iter().any(|used| used.is_of(it))
        };
        let known = program.devices.iter().find(is_own).map(|it| it.name.clone());
        let mut own = Cluster { start: at, known, ..Cluster::default() };
        match instruction.is_access() {
            _ if own.known.is_some() => {}
            true => {
                own.registers = Some(uses.into_iter().next()?.places).filter(|it| !it.is_empty())?
            }
            false => own.calls.push(instruction),
        }
        // Only the first task can stop the others without losing what was read.
        if instruction.is_access() && crate::lift::polls::only_decides_an_exit(of, instruction) {
            flags.absorb(own);
            continue;
        }
        match clusters.last_mut().filter(|_| gap < LEAST_GAP) {
            Some(last) => last.absorb(own),
            None => clusters.push(own),
        }
        gap = 0.0;
    }
    clusters.first_mut()?.absorb(flags);
    let pairs = |count| (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
    while let Some((a, b)) = pairs(clusters.len()).find(|&(a, b)| clusters[a].meets(&clusters[b])) {
        let other = clusters.remove(b);
        clusters[a].absorb(other);
    }
    Some(clusters)
}

/// With neighbouring bytes joined.
fn spell(places: &[Place], is_whole: impl Fn(&Place) -> bool) -> Option<Vec<Bytes>> {
    let mut places = places.to_vec();
    places.iter_mut().filter(|it| is_whole(it)).for_each(|it| it.bytes = Interval::ALL);
    places.sort_by(|a, b| (&a.name, a.bytes).cmp(&(&b.name, b.bytes)));
    places.dedup_by(|next, last| {
        let is_near = next.name == last.name && next.bytes.low - 1 <= last.bytes.high;
        last.bytes = if is_near { last.bytes.hull(next.bytes) } else { last.bytes };
        is_near
    });
    let spell = |Place { name, bytes, .. }| {
        let (start, count) = match bytes.len().filter(|_| bytes.low >= 0) {
            Some(count) => (bytes.low as u64, Some(count as u64)),
            None => (0, None),
        };
        Bytes::parse(&Bytes { variable: name, start, count }.to_string()).ok()
    };
    places.into_iter().map(spell).collect()
}

/// A source is taken to fill the arrays that it is given, and any other device to read them. Empty
/// if the call has another pointer, which makes the safe default the better hint.
fn touches(program: &Program, names: &Names, call: Value, writes: bool) -> Vec<Touch> {
    let pointers = (0..).zip(call.arguments()).filter(|(_, it)| it.ty().is_pointer());
    let touch = |(index, pointer): (u32, Value)| {
        let (root, offset) = constant_part(program.module, pointer);
        let root = names.boundary.argument(root).unwrap_or(root);
        let is_array = root.held_type()?.as_array().is_some() && offset == 0;
        let bytes = object_size(program.module, root).filter(|_| is_array)?;
        Some(Touch { target: Target::Argument { index, count: None, bytes }, writes })
    };
    pointers.map(touch).collect::<Option<_>>().unwrap_or_default()
}
