//! One line of a profile, as `runtime/profile/output.c` writes it.

use crate::{Kind, Object, Place, Survey};
use serde::Deserialize;

const FORMAT: &str = "kpn-profile";
const VERSION: u32 = 1;

/// A module, and a place in one of its survey's lists.
pub(crate) type Index = (usize, usize);

#[derive(Deserialize)]
pub struct Run {
    pub(crate) modules: Vec<Module>,
    pub(crate) work: u64,
    /// Each comes after its parent.
    pub(crate) contexts: Vec<Context>,
    pub(crate) dependences: Vec<Observation>,
    #[serde(default)]
    pub(crate) members: Vec<Member>,
    breach: Option<RawBreach>,
    /// The hints whose loops or calls ran.
    checked: Vec<Index>,
}

#[derive(Deserialize)]
pub(crate) struct Module {
    pub survey: Survey,
    pub counters: Vec<u64>,
}

#[derive(Deserialize)]
pub(crate) struct Context {
    pub parent: Option<usize>,
    pub of: Index,
    pub entries: u64,
    pub iterations: u64,
    pub work: u64,
    pub wall_ns: u64,
}

#[derive(Deserialize)]
pub(crate) struct Observation {
    pub context: usize,
    pub kind: Kind,
    pub from: Index,
    pub to: Index,
    pub object: Option<Index>,
    /// The member that starts the piece of the object.
    pub piece: Option<String>,
    pub distances: (u64, u64),
    pub bytes: u64,
}

/// A pointer in a structure.
#[derive(Deserialize)]
pub(crate) struct Member {
    pub name: String,
    /// The object, if a `carved` hint about it held.
    pub piece_of: Option<Index>,
}

/// How a hint was broken.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// An access left its piece of a carved object.
    Stray,
    Abort,
    #[serde(untagged)]
    Dependence(Kind),
}

#[derive(Deserialize)]
struct RawBreach {
    hint: Index,
    kind: Option<Fault>,
    iteration: u64,
    from: Index,
    to: Index,
    object: Option<Index>,
}

/// The first thing that a run did against a hint.
pub struct Breach {
    pub hint: String,
    /// `None` where a call did what its hint does not list.
    pub kind: Option<Fault>,
    /// Of the hint's loop, from 1; or 0 outside it.
    pub iteration: u64,
    pub variable: Option<String>,
    pub from: Place,
    pub to: Place,
}

impl Run {
    pub const MOST_BYTES: u64 = 256 << 20;

    /// A run for each line.
    pub fn read_all(text: &str) -> Result<Vec<Self>, String> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        lines
            .filter(|(_, line)| !line.trim().is_empty())
            .map(|(number, line)| {
                Self::read(line).map_err(|cause| format!("line {number}: {cause}"))
            })
            .collect()
    }

    fn read(line: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let unreadable = |cause: serde_json::Error| format!("not a run of a profile ({cause})");
        let Header { format, version } = serde_json::from_str(line).map_err(unreadable)?;
        if (&*format, version) != (FORMAT, VERSION) {
            return Err(format!("this kpn reads {FORMAT} {VERSION}, not {format} {version}"));
        }
        let run: Self = serde_json::from_str(line).map_err(unreadable)?;
        run.is_whole().then_some(run).ok_or("the run refers to something that it lacks".into())
    }

    fn is_whole(&self) -> bool {
        let within = |(module, index): Index, length: fn(&Survey) -> usize| {
            self.modules.get(module).is_some_and(|module| index < length(&module.survey))
        };
        let are_known = |sites: [Index; 2], object: Option<Index>| {
            sites.iter().all(|&site| within(site, |survey| survey.sites.len()))
                && object.is_none_or(|object| within(object, |survey| survey.objects.len()))
        };
        let is_counted = |Module { survey, counters }: &Module| {
            counters.len()
                == survey.functions.iter().map(|code| 2 * code.blocks.len()).sum::<usize>()
        };
        let is_hint = |&hint: &Index| within(hint, |survey| survey.hints.len());
        self.modules.iter().all(is_counted)
            && self.contexts.iter().enumerate().all(|(index, context)| {
                context.parent < Some(index) && within(context.of, |survey| survey.loops.len())
            })
            && self.dependences.iter().all(|seen| {
                seen.context < self.contexts.len() && are_known([seen.from, seen.to], seen.object)
            })
            && self
                .breach
                .iter()
                .all(|it| is_hint(&it.hint) && are_known([it.from, it.to], it.object))
            && self
                .members
                .iter()
                .filter_map(|it| it.piece_of)
                .all(|it| within(it, |survey| survey.objects.len()))
            && self.checked.iter().all(is_hint)
    }

    pub(crate) fn place(&self, (module, index): Index) -> Place {
        self.modules[module].survey.sites[index].clone()
    }

    pub(crate) fn object(&self, (module, index): Index) -> &Object {
        &self.modules[module].survey.objects[index]
    }

    fn hint(&self, (module, index): Index) -> &String {
        &self.modules[module].survey.hints[index]
    }

    pub fn surveys(&self) -> impl Iterator<Item = &Survey> {
        self.modules.iter().map(|module| &module.survey)
    }

    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.modules.iter_mut().flat_map(|module| module.survey.files_mut())
    }

    pub fn checked_hints(&self) -> impl Iterator<Item = &String> {
        self.checked.iter().map(|&hint| self.hint(hint))
    }

    pub fn breach(&self) -> Option<Breach> {
        self.breach.as_ref().map(|raw| Breach {
            hint: self.hint(raw.hint).clone(),
            kind: raw.kind,
            iteration: raw.iteration,
            variable: raw.object.map(|object| self.object(object).name.clone()),
            from: self.place(raw.from),
            to: self.place(raw.to),
        })
    }
}
