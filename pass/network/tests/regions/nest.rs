//! Builds regions in the shape that the lifter gives them, over arrays of 4-byte words.

use kpn_network::{
    Access, Base, BaseId, Block, BlockId, Condition, Effect, Exit, ExitKind, Extent, Interval,
    Kind, Lifetime, Loop, LoopId, OUTER, Poly, Reach, Region, Statement, StmtId, Symbols, TICK,
};

const WORD: i128 = 4;
const MOST_TRIPS: i128 = i32::MAX as i128;

/// The body of a counted loop whose trip count is known only at its entry.
pub struct Nest {
    region: Region,
    block: BlockId,
    /// The induction variable of each open loop, outside in.
    inductions: Vec<StmtId>,
}

impl Nest {
    /// `body` gets the loop's counter.
    pub fn build(body: impl FnOnce(&mut Nest, Poly)) -> Region {
        let mut region = Region::default();
        let last = region.symbols.opaque(Interval::new(0, MOST_TRIPS), None);
        let counter = region.symbols.counter(OUTER, Some(last.into()), MOST_TRIPS);
        region.loops.push(Loop { parent: None, counter, exact: true, leaves: true, entry: TICK });
        let block = region.blocks.push(Block {
            within: OUTER,
            frequency: 1.0,
            controls: Vec::new(),
            conditions: Vec::new(),
        });
        let mut nest = Nest { region, block, inductions: Vec::new() };
        nest.add(Kind::Plain, 0.0, &[]);
        let induction = nest.begin_loop();
        nest.region.statements[induction].carried = true;
        body(&mut nest, counter.into());
        let branch = nest.end_loop();
        nest.exit(branch, ExitKind::Counted);
        nest.region
    }

    /// The induction variable of the innermost open loop.
    pub fn index(&self) -> StmtId {
        *self.inductions.last().expect("an open loop")
    }

    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.region.symbols
    }

    /// A size that only a run can tell.
    pub fn parameter(&mut self) -> Poly {
        self.region.symbols.opaque(Interval::new(1, MOST_TRIPS), None).into()
    }

    /// A subscript below `limit` that depends on data.
    pub fn any_below(&mut self, limit: i128) -> Poly {
        let scope = self.region.blocks[self.block].within;
        self.region.symbols.opaque(Interval::new(0, limit - 1), Some(scope)).into()
    }

    /// A pointer argument.
    pub fn pointer(&mut self, name: &str) -> BaseId {
        self.region.bases.push(Base {
            strides: Vec::new(),
            declared_in: None,
            pointer: None,
            offset_in_object: None,
            name: name.into(),
            lifetime: Lifetime::Outside,
            identified: false,
            size: None,
            is_variable: true,
            is_bounded: false,
            read_elsewhere: true,
            used_once: false,
            loaded_from: None,
            promises: Vec::new(),
            length: None,
            allocated: None,
        })
    }

    /// A whole array that nothing reads after the loop.
    pub fn array(&mut self, name: &str, words: u64) -> BaseId {
        let id = self.pointer(name);
        let base = &mut self.region.bases[id];
        (base.identified, base.size, base.read_elsewhere) = (true, Some(words * 4), false);
        id
    }

    pub fn may_alias(&mut self, a: BaseId, b: BaseId) {
        self.region.may_alias.insert((a.min(b), a.max(b)));
    }

    pub fn work(&mut self, nanoseconds: f64, operands: &[StmtId]) -> StmtId {
        self.add(Kind::Plain, nanoseconds, operands)
    }

    pub fn load(&mut self, base: BaseId, subscript: Poly) -> StmtId {
        self.access(base, subscript, None)
    }

    pub fn store(&mut self, base: BaseId, subscript: Poly, value: StmtId) {
        self.access(base, subscript, Some(value));
    }

    pub fn call(&mut self, effect: Effect, operands: &[StmtId]) -> StmtId {
        let id = self.work(20.0, operands);
        self.region.statements[id].effect = effect;
        id
    }

    /// A variable that lasts from unit to unit. Declare it first, and [`Nest::assign`] it later.
    pub fn variable(&mut self) -> StmtId {
        let id = self.add(Kind::Merge { induction: false }, 0.0, &[]);
        self.region.statements[id].carried = true;
        id
    }

    pub fn assign(&mut self, variable: StmtId, value: StmtId) {
        self.region.statements[variable].operands = vec![value];
    }

    /// An inner loop. `body` gets its counter.
    pub fn repeat(&mut self, trips: Poly, body: impl FnOnce(&mut Nest, Poly)) {
        let (outside, entry) = (self.block, self.add(Kind::Plain, 0.0, &[]));
        let (id, typical) = (self.region.loops.next_key(), trips.as_constant().unwrap_or(256));
        let counter = self.region.symbols.counter(id, Some(trips - 1), MOST_TRIPS);
        let parent = Some(self.region.blocks[outside].within);
        self.region.loops.push(Loop { parent, counter, exact: true, leaves: false, entry });
        self.enter(id, typical as f64);
        let (header, induction) = (self.block, self.begin_loop());
        body(self, counter.into());
        let test = self.end_loop();
        self.region.statements[induction].operands.push(test);
        self.region.blocks[header].controls.push(test);
        self.block = outside;
    }

    /// An `if` on data.
    pub fn when(&mut self, condition: StmtId, body: impl FnOnce(&mut Nest)) {
        let holds = Condition::NonZero(self.any_below(2));
        self.provided(condition, holds, body);
    }

    /// An `if` on `condition`, whose meaning is `holds`.
    pub fn provided(&mut self, condition: StmtId, holds: Condition, body: impl FnOnce(&mut Nest)) {
        let (outside, branch) = (self.block, self.add(Kind::Branch, 0.5, &[condition]));
        self.enter(self.region.blocks[outside].within, 0.5);
        let block = &mut self.region.blocks[self.block];
        block.controls = vec![branch];
        block.conditions.push(holds);
        body(self);
        self.block = outside;
    }

    /// A `break` from the outermost loop.
    pub fn leave_if(&mut self, condition: StmtId) {
        let branch = self.add(Kind::Branch, 0.5, &[condition]);
        self.exit(branch, ExitKind::Other);
    }

    fn exit(&mut self, branch: StmtId, kind: ExitKind) {
        self.region.exits.push(Exit { branch, kind, finishes: false, values: Vec::new() });
    }

    fn enter(&mut self, within: LoopId, times: f64) {
        let outside = self.region.blocks[self.block].clone();
        let frequency = outside.frequency * times;
        self.block = self.region.blocks.push(Block { within, frequency, ..outside });
    }

    fn begin_loop(&mut self) -> StmtId {
        let induction = self.add(Kind::Merge { induction: true }, 0.0, &[]);
        self.inductions.push(induction);
        induction
    }

    fn end_loop(&mut self) -> StmtId {
        let induction = self.inductions.pop().expect("an open loop");
        let next = self.add(Kind::Cheap, 0.25, &[induction]);
        self.assign(induction, next);
        self.add(Kind::Branch, 0.5, &[next])
    }

    fn access(&mut self, base: BaseId, subscript: Poly, stored: Option<StmtId>) -> StmtId {
        let address = self.add(Kind::Address, 0.0, &self.inductions.clone());
        let id = match stored {
            Some(value) => self.add(Kind::Plain, 0.5, &[address, value]),
            None => self.add(Kind::Load, 0.5, &[address]),
        };
        let offset = subscript * WORD;
        let range = self.region.symbols.range(&offset).plus(Interval::new(0, WORD - 1));
        let extent = Some(Extent {
            offset,
            size: WORD.into(),
            exact: true,
            assumed: Vec::new(),
            filled_by: None,
            conditions: Vec::new(),
        });
        let (writes, reach) =
            (stored.is_some(), Reach { pointer: Some(address), start: 0, bytes: WORD });
        let access = Access {
            extent,
            operand: Some(0),
            reach: Some(reach),
            inside: true,
            ..Access::new(base, writes, range)
        };
        self.region.statements[id].accesses.push(access);
        id
    }

    fn add(&mut self, kind: Kind, cost: f64, operands: &[StmtId]) -> StmtId {
        let position = 2 * self.region.statements.next_key().as_u32() + 1;
        self.region.statements.push(Statement {
            operands: operands.to_vec(),
            result_bytes: if kind == Kind::Branch { 0 } else { 4 },
            cost,
            ..Statement::new(kind, self.block, position)
        })
    }
}
