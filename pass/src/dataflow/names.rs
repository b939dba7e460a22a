//! Finds what the source calls a loop's variable and a region's parameters.

use crate::llvm::{Analyses, Location, Loop, Opcode, Scev, ScevKind, Value};
use crate::remarks::source;

/// An integer that steps by a constant in a loop.
pub(super) struct Induction {
    pub value: Value,
    pub name: Option<String>,
    pub start: Scev,
    pub step: i128,
}

/// The loop's own variable. LLVM may have added others that step with it.
pub(super) fn induction(analyses: &Analyses, of: Loop) -> Option<Induction> {
    let head = of.location().and_then(text_at).and_then(|text| head_of_for(&text));
    let declared = head.as_deref().and_then(declared_by);
    let is_in_head = |at: Location| {
        let is_inside = |(start, head): (Location, &String)| {
            at.line() == start.line() && at.column() < start.column() + head.len() as u32
        };
        at.column() == 0 || of.location().zip(head.as_ref()).is_some_and(is_inside)
    };
    let candidate = |phi: Value| {
        phi.ty().int_bits()?;
        let (next, _) = phi.incoming().into_iter().find(|&(_, from)| of.contains(from))?;
        // `i = n - 1` and `i--` become one subtraction at the head of the loop, from `i + 1`.
        let is_merged = next.is(Opcode::LLVMAdd)
            && next.operand(1).as_int().is_some_and(|step| step < 0)
            && next.location().is_none_or(is_in_head)
            && next
                .users()
                .iter()
                .any(|user| !user.is(Opcode::LLVMPHI) && user.predicate().is_none());
        let value = if is_merged { next } else { phi };
        let scev = analyses.scev(value, Some(of)).filter(|scev| scev.recurs_in() == Some(of))?;
        let [start, step] = scev.operands()[..] else { return None };
        let step = (step.kind() == ScevKind::Constant).then(|| analyses.range(step, true).low)?;
        let is_stepping =
            |text: String| ["++", "--", "+=", "-="].iter().any(|s| text.starts_with(s));
        let stepped = next.location().and_then(text_at).is_some_and(is_stepping);
        let name = source::variable(next).filter(|_| stepped).or_else(|| value.variable_name());
        Some(Induction {
            value,
            name: declared.clone().filter(|_| is_merged).or(name),
            start,
            step,
        })
    };
    let likelihood = |found: &Induction| {
        (
            found.name.is_some() && found.name == declared,
            found.name.is_some(),
            found.value.users().len(),
        )
    };
    let best = of.header().phis().into_iter().filter_map(candidate).max_by_key(likelihood)?;
    Some(Induction { name: best.name.or(declared), ..best })
}

/// A value's own name, or that of a cast of it.
pub(super) fn of_value(value: Value) -> Option<String> {
    let casts =
        value.users().into_iter().filter(|user| user.is_cast() || user.is(Opcode::LLVMFreeze));
    let is_read = value.is(Opcode::LLVMLoad) || value.is_call();
    (std::iter::once(value).chain(casts).find_map(Value::variable_name))
        .or_else(|| is_read.then(|| source::variable(value))?)
}

/// The rest of the line.
fn text_at(at: Location) -> Option<String> {
    let text = std::fs::read(at.file()).ok()?;
    let line = text.split(|&byte| byte == b'\n').nth((at.line() as usize).checked_sub(1)?)?;
    Some(String::from_utf8_lossy(line.get((at.column() as usize).checked_sub(1)?..)?).into())
}

/// Up to the parenthesis that closes it, or the end of the line.
fn head_of_for(text: &str) -> Option<String> {
    let mut depth = 0;
    let end = text.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ')' && depth == 0
    });
    text.starts_with("for").then(|| text[..end.unwrap_or(text.len())].into())
}

fn declared_by(head: &str) -> Option<String> {
    let start = head.split(';').next()?.split_once('=')?.0.trim_end();
    let name = start.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
    (!name.is_empty()).then(|| name.into())
}
