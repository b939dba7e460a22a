//! The runtime's side of the ABI, as its headers define it. Every field of a record is one word on
//! every target, so the layout on this machine gives each field's index.

#![allow(non_camel_case_types, non_upper_case_globals)]

include!(concat!(env!("OUT_DIR"), "/constants.rs"));

#[allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
pub mod records {
    include!(concat!(env!("OUT_DIR"), "/records.rs"));
}

/// The bytes that each scheduler charges for its own records.
pub mod footprint {
    include!(concat!(env!("OUT_DIR"), "/footprint.rs"));
}

/// `words!(kpn_view)` is the length of a record.
#[macro_export]
macro_rules! words {
    ($record:ident) => {
        size_of::<$crate::records::$record>() / size_of::<usize>()
    };
}

/// `word!(kpn_view.last)` is the index of a field.
#[macro_export]
macro_rules! word {
    ($record:ident . $($field:ident).+) => {
        std::mem::offset_of!($crate::records::$record, $($field).+) / size_of::<usize>()
    };
}

/// `record!(kpn_view { base: a, last: b })` is `[a, b]`. It compiles only if those are the record's
/// fields in order: all of them, or the first ones if it ends in `..`.
#[macro_export]
macro_rules! record {
    ($record:ident { $($($field:ident).+ : $value:expr,)+ .. }) => {{
        const { assert!($crate::counts_up(&[$($crate::word!($record.$($field).+)),+])) };
        [$($value),+]
    }};
    ($record:ident { $($($field:ident).+ : $value:expr),+ $(,)? }) => {{
        let whole: [_; $crate::words!($record)] =
            $crate::record!($record { $($($field).+ : $value,)+ .. });
        whole
    }};
}

#[doc(hidden)]
pub const fn counts_up(indices: &[usize]) -> bool {
    match indices {
        [] => true,
        [before @ .., last] => *last == before.len() && counts_up(before),
    }
}
