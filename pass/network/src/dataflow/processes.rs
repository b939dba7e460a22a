//! Groups instructions into the source's statements, and finds the values that each takes in.
//!
//! A process has *roots*: stores, calls with effects, and updates of variables that a loop
//! carries. All that a root is computed from belongs to it, back to loads and to other roots.

use super::model::{Known, Model};
use super::text::{Text, tuple};
use super::touches::{Array, Touch};
use super::{Isl, Place, Process, counts, wording};
use crate::{BlockId, Effect, Kind, LoopId, OUTER, Region, StmtId, TICK, Use};
use isl_rs::{DimType, Map};
use std::collections::{BTreeMap, BTreeSet};

/// Of iterations and loops that one value is followed through.
const MOST_CROSSINGS: usize = 64;

pub(super) struct Group {
    pub block: BlockId,
    pub within: LoopId,
    pub roots: Vec<StmtId>,
    line: u32,
    callee: Option<String>,
    /// With `firing -> iteration of the origin`. `None` if isl ran out of steps.
    pub inputs: Option<Inputs>,
    /// If LLVM has unrolled a loop around it, the part that is each iteration of that loop.
    unrolled: Vec<Group>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// The reads of a load or a call.
    Reads(StmtId),
    /// What this store wrote, which LLVM kept in a register instead of loading it again.
    Stored(StmtId),
    /// The result of this root.
    Result(StmtId),
}

impl Origin {
    /// The accesses that name its elements, each with the index of its array.
    pub fn touches(self, arrays: &[Array]) -> impl Iterator<Item = (usize, &Touch)> {
        let all = arrays.iter().enumerate();
        let all = all.flat_map(|(index, array)| array.touches.iter().map(move |t| (index, t)));
        all.filter(move |(_, touch)| match self {
            Self::Reads(statement) => touch.used.statement == statement && !touch.writes,
            Self::Stored(statement) => touch.used.statement == statement && touch.writes,
            Self::Result(_) => false,
        })
    }
}

impl Group {
    fn new(model: &Model, roots: Vec<StmtId>) -> Self {
        let (block, within) = (model.block_of(roots[0]), model.region.loop_of(roots[0]));
        let line = place(model, roots[0]).line;
        // The call whose result a line stores is no root if it has no effects.
        let is_work = |id: &StmtId| model.region.statements[*id].kind == Kind::Plain;
        let others = model
            .source
            .places
            .keys()
            .copied()
            .filter(|&id| line > 0 && model.block_of(id) == block);
        let others = others.filter(is_work).filter(|&id| place(model, id).line == line);
        let callee = roots.iter().copied().chain(others).find_map(|id| place(model, id).callee);
        Self { block, within, roots, line, callee, inputs: None, unrolled: Vec::new() }
    }

    pub fn copies(&self) -> &[Group] {
        if self.unrolled.is_empty() { std::slice::from_ref(self) } else { &self.unrolled }
    }

    /// Empty unless there are several copies of each root, and as many of each.
    fn split_copies(&self, model: &Model) -> Vec<Group> {
        let mut families: BTreeMap<Option<usize>, Vec<StmtId>> = BTreeMap::new();
        for &root in &self.roots {
            families.entry(place(model, root).original).or_default().push(root);
        }
        let count = self.roots.len() / families.len();
        if count == 1
            || families.contains_key(&None)
            || families.values().any(|all| all.len() != count)
        {
            return Vec::new();
        }
        (0..count)
            .map(|at| Self::new(model, families.values().map(|all| all[at]).collect()))
            .collect()
    }

    pub fn describe(&self, model: &Model) -> Process {
        let domain = model.ask(|| model.domain(self.block));
        let exact = domain.as_ref().is_some_and(|domain| domain.exact);
        let (firings, grid) = (domain.as_ref().filter(|_| exact))
            .and_then(|domain| model.ask(|| counts::firings(model, self.within, &domain.value)))
            .unwrap_or_default();
        let domain = domain.and_then(|d| model.ask(|| wording::set(model, self.within, &d.value)));
        Process { line: self.line, callee: self.callee.clone(), domain, exact, firings, grid }
    }
}

fn place(model: &Model, statement: StmtId) -> Place {
    model.source.places.get(&statement).cloned().unwrap_or_default()
}

pub(super) fn find(model: &Model) -> Vec<Group> {
    let slicer = Slicer::new(model);
    let key = |root| (model.block_of(root), place(model, root).line);
    let mut lines: Vec<Vec<StmtId>> = Vec::new();
    for &root in &slicer.roots {
        match lines.iter_mut().find(|roots| key(roots[0]) == key(root) && key(root).1 > 0) {
            Some(roots) => roots.push(root),
            None => lines.push(vec![root]),
        }
    }
    let with_inputs = |group: Group| Group { inputs: model.ask(|| slicer.inputs(&group)), ..group };
    let process = |roots| {
        let group = with_inputs(Group::new(model, roots));
        let unrolled = group.split_copies(model).into_iter().map(with_inputs).collect();
        Group { unrolled, ..group }
    };
    lines.into_iter().map(process).collect()
}

struct Slicer<'a> {
    model: &'a Model<'a>,
    region: &'a Region,
    roots: BTreeSet<StmtId>,
    /// Short expressions of counters, which every process computes for itself.
    indices: BTreeSet<StmtId>,
    /// Values, and the first store of each.
    stores: BTreeMap<StmtId, StmtId>,
    /// Loops that only compute a value for a statement after them, and are part of its firing.
    absorbed: BTreeSet<LoopId>,
}

type Inputs = Vec<(Origin, Known<Map>)>;

impl<'a> Slicer<'a> {
    fn new(model: &'a Model) -> Self {
        let (roots, indices, stores, absorbed) = Default::default();
        let mut slicer = Self { model, region: &model.region, roots, indices, stores, absorbed };
        slicer.find_effects();
        slicer.find_absorbed();
        slicer.find_updates();
        slicer.find_lone_loads();
        slicer
    }

    fn operands(&self, statement: StmtId) -> impl Iterator<Item = StmtId> + 'a {
        let region = self.region;
        let operands = region.statements[statement].operands.iter().copied();
        operands.filter(move |&operand| region.statements[operand].kind != Kind::Snapshot)
    }

    fn position(&self, statement: StmtId) -> u32 {
        self.region.statements[statement].position
    }

    /// Its operands, and the tests that decide whether it runs.
    fn needs(&self, root: StmtId) -> Vec<StmtId> {
        let tests = self.region.controls(root).iter().copied();
        self.operands(root)
            .chain(tests.filter(|&t| self.position(t) < self.position(root)))
            .collect()
    }

    /// For a merge at the head of a loop, its value for the next iteration.
    fn next_value(&self, merge: StmtId) -> Option<StmtId> {
        let data = &self.region.statements[merge];
        let is_next = |&operand: &StmtId| {
            self.region.statements[operand].kind != Kind::Branch
                && (data.carried
                    || self.position(operand) > data.position
                    || self.model.block_of(operand) == data.block)
        };
        self.operands(merge).find(is_next).filter(|_| data.kind == Kind::Merge { induction: false })
    }

    fn find_effects(&mut self) {
        for (id, data) in self.region.statements.iter().filter(|&(id, _)| id != TICK) {
            let is_index = match data.kind {
                Kind::Merge { induction: true } => true,
                Kind::Cheap | Kind::Address | Kind::Branch | Kind::Merge { .. } => {
                    !data.carried
                        && self.operands(id).all(|operand| self.indices.contains(&operand))
                }
                _ => false,
            };
            self.indices.extend(is_index.then_some(id));
            let has_effect = !matches!(data.effect, Effect::None | Effect::InputCheck);
            if data.kind == Kind::Plain && (has_effect || !data.accesses.is_empty()) {
                self.roots.insert(id);
            }
            if let ([access], false) = (&data.accesses[..], has_effect)
                && let Some(extent) = access.extent.as_ref().filter(|e| access.writes && e.exact)
            {
                let is_stored = |&value: &StmtId| {
                    let of_value = &self.region.statements[value];
                    !matches!(of_value.kind, Kind::Address | Kind::Load)
                        && of_value.block == data.block
                        && extent.size == i128::from(of_value.result_bytes).into()
                };
                if let Some(value) = self.operands(id).find(is_stored) {
                    self.stores.entry(value).or_insert(id);
                }
            }
        }
    }

    fn find_absorbed(&mut self) {
        let region = self.region;
        let has_root =
            |of| self.roots.iter().any(|&root| region.encloses(of, region.loop_of(root)));
        // A pass over a whole frame is a process, even if all that comes of it is one number.
        let moves_with_unit = |of| {
            let is_inside = |used: &&Use| region.encloses(of, region.loop_of(used.statement));
            self.model.extents.keys().filter(is_inside).any(|&u| self.model.moves_with_unit(u))
        };
        let mut absorbed = BTreeSet::new();
        for (id, data) in region.loops.iter().filter(|&(id, _)| !has_root(id)) {
            let serves = |parent| has_root(parent) && (parent != OUTER || moves_with_unit(id));
            if data.parent.is_some_and(|parent| absorbed.contains(&parent) || serves(parent)) {
                absorbed.insert(id);
            }
        }
        self.absorbed = absorbed;
    }

    /// Makes a root of each carried value that is computed, or that depends on itself.
    fn find_updates(&mut self) {
        for merge in self.region.statements.keys().rev() {
            let is_absorbed = self.absorbed.contains(&self.region.loop_of(merge));
            let Some(next) = self.next_value(merge).filter(|_| !is_absorbed) else { continue };
            if self.stores.contains_key(&next) || self.indices.contains(&next) {
                continue;
            }
            let is_copy =
                matches!(self.region.statements[next].kind, Kind::Load | Kind::Merge { .. });
            let is_open = |s: &StmtId| !self.roots.contains(s) && !self.stores.contains_key(s);
            if !is_copy || self.slice(vec![next], is_open).contains(&merge) {
                self.roots.insert(next);
            }
        }
    }

    /// A load that only decides an exit, or is used after the region, is a process by itself.
    fn find_lone_loads(&mut self) {
        let needed = self.roots.iter().flat_map(|&root| self.needs(root)).collect();
        let reached = self.slice(needed, |statement| !self.indices.contains(statement));
        let loads = self.region.statements.iter().filter(|(_, data)| data.kind == Kind::Load);
        self.roots.extend(loads.map(|(id, _)| id).filter(|id| !reached.contains(id)));
    }

    fn slice(&self, mut work: Vec<StmtId>, is_open: impl Fn(&StmtId) -> bool) -> BTreeSet<StmtId> {
        let mut reached = BTreeSet::new();
        while let Some(statement) = work.pop() {
            if is_open(&statement) && reached.insert(statement) {
                work.extend(self.operands(statement));
            }
        }
        reached
    }

    fn inputs(&self, group: &Group) -> Isl<Inputs> {
        let mut inputs = Vec::new();
        let mut needed = Vec::new();
        for &root in &group.roots {
            inputs.push((Origin::Reads(root), self.at(group.within, root)?));
            match self.next_value(root) {
                Some(_) => self.through_merge(group.within, root, 0, &mut inputs)?,
                None => needed.extend(self.needs(root)),
            }
        }
        inputs.extend(self.gather(group.within, needed, Some(group), 0)?);
        let domain = self.model.domain(group.block)?;
        let mut joined: BTreeMap<Origin, Known<Map>> = BTreeMap::new();
        for (origin, Known { value, exact }) in inputs {
            let mut value = value.intersect_domain(domain.value.copy()?)?;
            let mut exact = exact && domain.exact;
            if let Some(earlier) = joined.remove(&origin) {
                (value, exact) = (value.union(earlier.value)?.coalesce()?, exact && earlier.exact);
            }
            joined.insert(origin, Known { value, exact });
        }
        Ok(joined.into_iter().collect())
    }

    /// `iteration of from -> executions of statement` in it, or around it.
    fn at(&self, from: LoopId, statement: StmtId) -> Isl<Known<Map>> {
        let Known { value, exact } = self.model.domain(self.model.block_of(statement))?;
        let alongside = self.model.alongside(from, self.region.loop_of(statement))?;
        Ok(Known { value: alongside.intersect_range(value)?, exact })
    }

    /// Where the values in `work` come from, for each iteration of `from`. `user` is the process
    /// that needs them, unless they are from an earlier iteration or loop.
    fn gather(
        &self,
        from: LoopId,
        mut work: Vec<StmtId>,
        user: Option<&Group>,
        crossings: usize,
    ) -> Isl<Inputs> {
        let (mut inputs, mut seen) = (Vec::new(), BTreeSet::new());
        let is_before_user = |store: &&StmtId| {
            user.is_none_or(|user| {
                !user.roots.contains(store) && user.roots.iter().any(|root| root > store)
            })
        };
        while let Some(value) = work.pop() {
            let is_own = user.is_some_and(|user| user.roots.contains(&value));
            if self.indices.contains(&value) || is_own || !seen.insert(value) {
                continue;
            }
            let within = self.region.loop_of(value);
            let is_absorbed = self.absorbed.contains(&within);
            if !is_absorbed && !self.region.encloses(within, from) {
                let Known { value: all, exact } = self.at(from, value)?;
                let last = Known { value: if exact { all.lexmax()? } else { all }, exact };
                self.cross(last, within, value, None, crossings, &mut inputs)?;
            } else if let Some(&store) = self.stores.get(&value).filter(is_before_user) {
                inputs.push((Origin::Stored(store), self.at(from, store)?));
            } else if self.roots.contains(&value) {
                let has_result = self.region.statements[value].result_bytes > 0;
                let origin = if has_result { Origin::Result(value) } else { Origin::Stored(value) };
                inputs.push((origin, self.at(from, value)?));
            } else if !is_absorbed && self.next_value(value).is_some() {
                self.through_merge(from, value, crossings, &mut inputs)?;
            } else {
                if self.region.statements[value].kind == Kind::Load {
                    inputs.push((Origin::Reads(value), self.at(from, value)?));
                }
                for operand in self.operands(value) {
                    match self.choice(from, value, operand).filter(|_| !is_absorbed) {
                        Some(step) => {
                            self.cross(step?, from, operand, user, crossings, &mut inputs)?
                        }
                        None => work.push(operand),
                    }
                }
            }
        }
        Ok(inputs)
    }

    /// The iterations of `from` in which `merge` takes `operand`, each leading to itself.
    fn choice(&self, from: LoopId, merge: StmtId, operand: StmtId) -> Option<Isl<Known<Map>>> {
        let (ways, counters) =
            (self.model.choices.get(&(merge, operand))?, self.model.region.counters(from));
        let mut text = Text::new(self.model, &counters);
        let ways = ways.iter().map(|way| text.all_of(way)).collect();
        text.require_any(ways);
        let taken = text.set(&tuple(&counters));
        Some(taken.and_then(|Known { value, exact }| Ok(Known { value: value.identity()?, exact })))
    }

    /// A merge at the head of a loop has its first value, or the one from the iteration before.
    fn through_merge(
        &self,
        from: LoopId,
        merge: StmtId,
        crossings: usize,
        inputs: &mut Inputs,
    ) -> Isl<()> {
        let within = self.region.loop_of(merge);
        let (counters, next) = (self.model.region.counters(within), self.next_value(merge));
        let (own, outer) = (self.region.loops[within].counter, &counters[..counters.len() - 1]);
        let is_value = |&operand: &StmtId| self.region.statements[operand].kind != Kind::Branch;
        for operand in self.operands(merge).filter(is_value) {
            let here = self.model.alongside(from, within)?;
            let (step, to) = match self.region.loops[within].parent {
                _ if Some(operand) == next => {
                    let before: String =
                        outer.iter().map(|counter| format!("{counter}, ")).collect();
                    let text =
                        format!("{{ {} -> [{before}{own} - 1] : {own} > 0 }}", tuple(&counters));
                    (here.apply_range(Map::read_from_str(self.model.context(), &text)?)?, within)
                }
                Some(parent) => {
                    let at = outer.len() as u32;
                    (here.fix_si(DimType::Out, at, 0)?.project_out(DimType::Out, at, 1)?, parent)
                }
                None => continue,
            };
            self.cross(Known { value: step, exact: true }, to, operand, None, crossings, inputs)?;
        }
        Ok(())
    }

    /// Follows `value` in the iterations of `to` that `step` leads to.
    fn cross(
        &self,
        step: Known<Map>,
        to: LoopId,
        value: StmtId,
        user: Option<&Group>,
        crossings: usize,
        inputs: &mut Inputs,
    ) -> Isl<()> {
        if crossings == MOST_CROSSINGS {
            return Err(isl_rs::LibISLError::new(isl_rs::Error::Quota, "too many crossings"));
        }
        for (origin, known) in self.gather(to, vec![value], user, crossings + 1)? {
            let value = step.value.copy()?.apply_range(known.value)?;
            inputs.push((origin, Known { value, exact: step.exact && known.exact }));
        }
        Ok(())
    }
}
