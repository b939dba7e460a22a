//! Guesses the bytes that an access stays within, from the arrays that the program declares.
//!
//! Neither a `getelementptr`'s types nor an alias tag promise any such thing, so the network checks
//! each guess that it relies on.
//!
//! `s->line + 8` reaches the IR as a plain byte offset, and under LLVM 22 so does `s->line[i]`. The
//! structure's members are then recovered from the variable's type, or else from the alias tags of
//! accesses to its other fields, which `-fno-strict-aliasing` leaves out.
use crate::llvm::{self, Analyses, Loop, Module, Opcode, Type, Value};
use crate::program::pointers::{Subscripted, constant_part, step_within, trace_by};
use kpn_network::Interval;
use std::collections::{HashMap, HashSet};

/// As `pointers::trace_by`, if each subscript stays inside its array. It may run from one row into
/// the next.
pub(super) fn trace(
    module: Module,
    (analyses, members): (&Analyses, &Members),
    (pointer, start): (Value, Interval),
    is_root: &dyn Fn(Value) -> bool,
) -> Vec<(Value, Interval)> {
    let step = |gep: Value, later: Interval| {
        let confine = |Subscripted { array, element, is_last_member }, offsets: Interval| {
            let length = array.as_array().map_or(0, |(_, length)| length);
            // A short array at the end of a structure is often allocated longer.
            let is_open = length <= 1 || (is_last_member && length <= 8);
            // What is stepped back from may be the array's end.
            let last = module.size_of(array).saturating_sub(if later.low < 0 {
                0
            } else {
                module.size_of(element)
            });
            let bounded = offsets.meet(Interval::new(0, last.into()));
            if is_open || bounded.is_empty() || offsets.low == offsets.high {
                offsets
            } else {
                bounded
            }
        };
        let offsets = step_within(module, gep, &|index| analyses.value_range(index), &confine);
        let Some((subscripted, before)) = members.subscripted(module, gep) else { return offsets };
        // The constant part of a subscript may be added before this step or after it.
        let size = i128::from(module.size_of(subscripted.element));
        let after =
            if later.low == later.high && later.low > 0 { later.low / size * size } else { 0 };
        let inside = confine(subscripted, offsets.plus(Interval::point(before + after)));
        inside.plus(Interval::point(-before - after))
    };
    trace_by(pointer, start, &step, is_root)
}

/// Whether a subscript of one row of `root` says nothing of where the access ends up.
pub(super) fn has_rows(root: Value) -> bool {
    root.held_type()
        .and_then(|ty| ty.as_array())
        .is_some_and(|(element, _)| element.as_array().is_some())
}

/// The size of an element in each dimension of a variable.
pub(super) fn strides(module: Module, root: Value) -> Vec<i128> {
    let element = |ty: &Type| ty.as_array().map(|(element, _)| element);
    let levels = std::iter::successors(root.held_type(), element).skip(1);
    levels.map(|ty| module.size_of(ty).into()).collect()
}

/// The bytes of each array in a structure that lies at `start`, and in the structures inside it.
fn arrays_in(module: Module, ty: Type, start: i128) -> Vec<Interval> {
    if ty.as_array().is_some() {
        return vec![Interval::new(start, start + i128::from(module.size_of(ty)) - 1)];
    }
    let inside = |(index, field)| {
        arrays_in(module, field, start + i128::from(module.field_offset(ty, index)))
    };
    (0..).zip(ty.fields()).flat_map(inside).collect()
}

/// For each base pointer, the bytes of the members that are arrays.
pub(super) struct Members(HashMap<Value, Vec<Interval>>);

impl Members {
    /// `in_host` gives the variable that a parameter of the region function stands for.
    pub fn new(module: Module, of: Loop, in_host: impl Fn(Value) -> Value) -> Self {
        let mut arrays: HashMap<Value, Vec<Interval>> = HashMap::new();
        for access in of.header().function().instructions().filter(|access| access.is_access()) {
            let (Some(tag), (root, offset)) =
                (access.alias_tag(), constant_part(module, access.address().expect("an access")))
            else {
                continue;
            };
            let start = offset - i128::from(tag.offset);
            let ends = tag
                .members
                .iter()
                .skip(1)
                .map(|&(next, _)| start + i128::from(next) - 1)
                .chain([Interval::ALL.high]);
            let known = arrays.entry(root).or_default();
            for (&(first, _), last) in
                tag.members.iter().zip(ends).filter(|((_, is_bytes), _)| *is_bytes)
            {
                let member = Interval::new(start + i128::from(first), last);
                known.extend((!known.contains(&member)).then_some(member));
            }
        }
        let function = of.header().function();
        let pointers =
            function.instructions().flat_map(Value::operands).filter(|it| it.ty().is_pointer());
        for root in HashSet::<Value>::from_iter(pointers.map(|it| constant_part(module, it).0)) {
            // The type of an initialiser has no name, and may split an array.
            if let Some(ty) = in_host(root).held_type().filter(|ty| ty.structure_name().is_some()) {
                arrays.insert(root, arrays_in(module, ty, 0));
            }
        }
        Self(arrays)
    }

    /// The array that `gep` subscripts, where LLVM has left only its element's type, and how far
    /// into it the step starts.
    fn subscripted(&self, module: Module, gep: Value) -> Option<(Subscripted, i128)> {
        let is_step = |it: Value| {
            it.is(Opcode::LLVMGetElementPtr)
                && it.operands().len() == 2
                && !it.operand(1).is_constant()
        };
        (!llvm::keeps_array_types() && is_step(gep) && gep.is_inbounds()).then_some(())?;
        let element =
            Some(gep.indexed_type()).filter(|&ty| ty.is_storable() && module.size_of(ty) > 0)?;
        let subscripted = |array| Subscripted { array, element, is_last_member: false };
        let mut start = gep.operand(0);
        if is_step(start) {
            let outer = start.indexed_type();
            if outer.as_array().is_some_and(|(own, _)| own == element) {
                return Some((subscripted(outer), 0));
            }
            // The step to a row may have been moved after the step within it.
            start = element.as_array().map(|_| start.operand(0))?;
        }
        let (root, offset) = constant_part(module, start);
        let member = self.around(root, Interval::point(offset))?;
        let length = u64::try_from(member.len()?).ok()? / module.size_of(element);
        Some((subscripted(element.array(length)), offset - member.low))
    }

    /// The member of `root` that has all of `offsets`, if its end is known.
    pub fn around(&self, root: Value, offsets: Interval) -> Option<Interval> {
        self.0.get(&root)?.iter().copied().find(|it| it.contains(offsets) && it.len().is_some())
    }

    /// The bytes from `root` that `access` is likely to stay within. `range` is what is known already.
    pub fn bound(
        &self,
        module: Module,
        access: Value,
        pointer: Value,
        root: Value,
        range: Interval,
    ) -> Option<Interval> {
        // Any object may be walked as bytes. A `memset` that was a loop has that loop's tag.
        access.alias_tag().filter(|tag| !tag.is_bytes)?;
        let (mut work, mut seen, mut anchors) = (vec![pointer], HashSet::new(), Vec::new());
        let mut longest_step = 0;
        while let Some(pointer) = work.pop() {
            match (constant_part(module, pointer), pointer.opcode()) {
                _ if !seen.insert(pointer) => {}
                ((base, offset), _) if base == root => anchors.push(offset),
                (_, Some(Opcode::LLVMGetElementPtr)) if pointer.operands().len() == 2 => {
                    let size = i128::from(module.size_of(pointer.indexed_type()));
                    // LLVM drops `inbounds` where it reorders a sum, which may move the anchor.
                    let variable = (size > 1 && pointer.is_inbounds()).then_some(size);
                    let stride = pointer
                        .operand(1)
                        .as_int()
                        .map(|index| size * i128::from(index).abs())
                        .or(variable)?;
                    longest_step = longest_step.max(stride);
                    work.push(pointer.operand(0));
                }
                (_, Some(Opcode::LLVMPHI)) => work.extend(pointer.operands()),
                _ => return None,
            }
        }
        // Near a border, a pointer may belong to the neighbour: as its end, or as `start - 1`.
        let holds = |member: &Interval, &anchor: &i128| {
            let may_be_an_end = anchor == member.low && range.low < anchor && member.low > 0;
            (member.low..=member.high - longest_step).contains(&anchor) && !may_be_an_end
        };
        match self
            .0
            .get(&root)?
            .iter()
            .filter(|member| anchors.iter().all(|anchor| holds(member, anchor)))
            .collect::<Vec<_>>()[..]
        {
            // A longer step leads from one structure of an array to the next.
            [&member] if longest_step < member.len()? => Some(member),
            _ => None,
        }
    }
}
