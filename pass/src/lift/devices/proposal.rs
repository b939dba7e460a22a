//! Guesses the devices of a loop, so that a remark can give the hints that would make it a pipeline.
//! Outside effects with no real work between them are taken for one device.

use super::barrier_words;
use super::names::{Names, Place, Use};
use crate::hints::marks::{self, Promise};
use crate::llvm::{Analyses, Loop, Opcode, Value};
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
    /// A register that has made one device of the first and the last.
    pub shared_register: Option<String>,
    /// Only a static mapping could run the network.
    pub needs_cores: bool,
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
    let shared_register = shared_register(&clusters);
    join_those_that_meet(&mut clusters);

    let mut proposal = Proposal {
        shared_register,
        unshared: add_buffers(program, names, code, &share, caution, &mut clusters)?,
        ..Proposal::default()
    };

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
        device.buffers.retain(|it| !device.registers.contains(it));
        let mut with_arguments = BTreeMap::new();
        for &call in &own.calls {
            let (callee, touches) = (call.callee()?.name(), touches(program, names, code, call));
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

/// Gives the clusters their buffers, and returns the names of what is taken not to be shared. `None`
/// if something that looks like a buffer has no name.
fn add_buffers(
    program: &Program,
    names: &Names,
    code: &[Value],
    share: &dyn Fn(Value) -> f64,
    caution: Caution,
    clusters: &mut [Cluster],
) -> Option<BTreeSet<String>> {
    let open = program.open_to_handlers(names.boundary.host);
    let calls: Vec<Value> = clusters.iter().flat_map(|it| it.calls.clone()).collect();
    let given: Vec<Place> =
        calls.iter().flat_map(|&call| names.of(call)).flat_map(|it| it.places).collect();
    let mut usages: Vec<Usage> = Vec::new();
    for (at, &instruction) in
        code.iter().enumerate().filter(|it| !devices::is_outside_effect(*it.1))
    {
        for used in names
            .of(instruction)
            .into_iter()
            .filter(|used| !program.devices.iter().any(|it| used.is_of(it)))
        {
            let may_be_shared = |place: &Place| match place.root {
                Some(root) if root.is_read_only() || calls.contains(&root) => false,
                Some(root) if place.is_nameless() && root.may_be_captured() => true,
                Some(_) => program.points_to().may_share_object(&used.targets, &open),
                None => true,
            };
            for place in used
                .places
                .iter()
                .filter(|it| may_be_shared(it) && !given.iter().any(|own| own.meets(it)))
            {
                let is_same = |it: &Usage| {
                    it.places[0].root == place.root
                        && (place.root.is_some() || it.places[0].meets(place))
                };
                let index = usages.iter().position(is_same).unwrap_or_else(|| {
                    usages.push(Usage { first: at, ..Usage::default() });
                    usages.len() - 1
                });
                let usage = &mut usages[index];
                (usage.last, usage.weight) = (at, usage.weight + share(instruction));
                *(if used.writes { &mut usage.writes } else { &mut usage.reads }) = true;
                usage.places.push(place.clone());
            }
        }
    }
    let mut unshared = BTreeSet::new();
    for Usage { places, first, last, reads, writes, weight } in usages {
        let place = &places[0];
        // Its address was given away here, or it is one that the board fixes.
        let is_exposed = place
            .root
            .is_none_or(|it| it.is(Opcode::LLVMAlloca) || (it.is_variable() && it.is_local()));
        let is_buffer = match reads != writes {
            true => is_exposed || weight <= MOST_IN_BUFFER,
            false => is_exposed && caution == Caution::High,
        };
        let beside = clusters.iter().position(|it| {
            place.name.is_some() && it.registers.iter().any(|it| it.name == place.name)
        });
        let owner = match reads {
            _ if let Some(only) = beside.filter(|&it| {
                clusters.iter().rposition(|it| it.registers.iter().any(|it| it.name == place.name))
                    == Some(it)
            }) =>
            {
                only
            }
            true => clusters.iter().rposition(|it| it.start <= first).unwrap_or(0),
            false => clusters.iter().position(|it| it.start >= last).unwrap_or(clusters.len() - 1),
        };
        match (is_buffer, place.is_nameless()) {
            (true, true) => return None,
            (true, false) => clusters[owner].buffers.extend(places),
            (false, _) => unshared.extend(place.name.clone().filter(|it| !it.is_empty())),
        }
    }
    Some(unshared)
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
    Some(clusters)
}

fn shared_register(clusters: &[Cluster]) -> Option<String> {
    let [first, .., last] = clusters else { return None };
    let shared =
        first.registers.iter().find(|own| last.registers.iter().any(|it| it.meets(own)))?;
    Some(spell(std::slice::from_ref(shared), |_| false)?.first()?.to_string())
}

fn join_those_that_meet(clusters: &mut Vec<Cluster>) {
    let pairs = |count| (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
    while let Some((a, b)) = pairs(clusters.len()).find(|&(a, b)| clusters[a].meets(&clusters[b])) {
        let other = clusters.remove(b);
        clusters[a].absorb(other);
    }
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

/// What a driver does with the variables that it is given. It is said to write one unless the loop is
/// done with it, which is safe whatever it really does. Empty if the default is the only safe hint.
fn touches(program: &Program, names: &Names, code: &[Value], call: Value) -> Vec<Touch> {
    let at = code.iter().position(|&it| it == call).expect("a call of the loop");
    let (mut touches, pointers) = (Vec::new(), (0..).zip(call.arguments()));
    for (index, pointer) in pointers.filter(|(_, it)| it.ty().is_pointer()) {
        let own = names.places(pointer, Interval::ALL);
        let meets =
            |used: &Use| used.places.iter().any(|place| own.iter().any(|it| it.meets(place)));
        let others = code
            .iter()
            .enumerate()
            .filter(|&(_, &it)| it != pointer && !devices::is_outside_effect(it));
        let uses: Vec<(usize, bool)> = others
            .flat_map(|(at, &it)| {
                names.of(it).into_iter().filter(meets).map(move |it| (at, it.writes))
            })
            .collect();
        let (root, offset) = constant_part(program.module, pointer);
        let bytes = object_size(program.module, names.boundary.argument(root).unwrap_or(root));
        match (uses.first().zip(uses.last()), bytes.filter(|_| offset == 0)) {
            // A handle, which is the driver's own.
            (None, _) => {}
            (Some((&(_, is_filled), &(last, _))), Some(bytes)) => {
                let target = Target::Argument { index, count: None, bytes };
                touches.push(Touch { target, writes: !is_filled || last > at });
            }
            (Some(_), None) => return Vec::new(),
        }
    }
    touches
}
