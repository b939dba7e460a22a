//! The text of `--dump-facts`: where each named pointer leads, and each function's summary.

use super::Program;
use super::points_to::Targets;
use super::summary::Range;
use crate::llvm::{Function, Value};
use kpn_network::Effect;
use std::fmt::{self, Display, Formatter};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for function in self.module.functions().into_iter().filter(|it| it.has_body()) {
            writeln!(out, "== facts of {}", function.name())?;
            let values = function.parameters().into_iter().chain(function.instructions());
            for pointer in values.filter(|it| it.ty().holds_pointers() && !it.name().is_empty()) {
                let targets = self.points_to().targets(pointer);
                writeln!(out, "  {} -> {}", name(pointer), self.list(&targets))?;
            }
            self.write_summary(out, function)?;
        }
        Ok(())
    }
}

impl Program {
    fn write_summary(&self, out: &mut Formatter, function: Function) -> fmt::Result {
        let summary = match self.summary(function) {
            Ok(summary) => summary,
            Err(opaque) => return writeln!(out, "  opaque: {:?}", opaque.kind),
        };
        let verb = |writes| if writes { "writes" } else { "reads" };
        for Range { path, writes, bytes, .. } in &summary.ranges {
            let loads: String = path.loads.iter().map(|offset| format!("->{offset}")).collect();
            writeln!(out, "  {} {}{loads} {bytes}", verb(*writes), name(path.root))?;
        }
        for &(root, bytes) in &summary.fills {
            writeln!(out, "  always writes {} {bytes}", name(root))?;
        }
        for (targets, writes) in summary.deep.iter().zip([false, true]) {
            if !targets.0.is_empty() {
                writeln!(out, "  {} through memory {}", verb(writes), self.list(targets))?;
            }
        }
        if summary.effect != Effect::None {
            writeln!(out, "  effect: {:?}", summary.effect)?;
        }
        if summary.sets_errno {
            writeln!(out, "  sets errno")?;
        }
        if summary.bails_out {
            let hot = self.hot_part(function);
            let blocks: String =
                hot.bail_outs.iter().map(|it| format!(" at {}", name(it.value()))).collect();
            writeln!(out, "  may bail out{blocks}")?;
        }
        Ok(())
    }

    fn list(&self, targets: &Targets) -> String {
        let points_to = self.points_to();
        let text = |(&object, offsets)| match points_to.site(object) {
            Some(site) if points_to.has_escaped(object) => {
                format!("escaped {} {offsets}", name(site))
            }
            Some(site) => format!("{} {offsets}", name(site)),
            None if Targets::errno().0.contains_key(&object) => "errno".into(),
            None => "unknown".into(),
        };
        let mut all: Vec<String> = targets.0.iter().map(text).collect();
        all.sort();
        format!("{{{}}}", all.join(", "))
    }
}

fn name(value: Value) -> String {
    format!("{}{}", if value.is_global() { '@' } else { '%' }, value.name())
}
