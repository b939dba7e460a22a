//! What the C calls: the functions of include/, and those that `-fsanitize=thread` puts before each
//! plain access. Every pointer comes from those macros or from the compiler, and so is valid.

use crate::THREADS;
use crate::execution::{self, Body, Fault, Site, access_plain, with};
use crate::memory::{Atomic, Effect, Order};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::AtomicI32;

/// `struct model_access`.
#[repr(C)]
struct Access {
    object: *const c_void,
    bytes: usize,
    file: *const c_char,
    line: u32,
    order: Order,
}

impl Access {
    fn value_at(&self, object: *const c_void) -> u64 {
        // SAFETY: it points to an integer of the atomic's type.
        unsafe {
            match self.bytes {
                1 => (*object.cast::<u8>()).into(),
                4 => (*object.cast::<u32>()).into(),
                8 => *object.cast::<u64>(),
                bytes => panic!("an atomic of {bytes} bytes"),
            }
        }
    }

    fn truncate(&self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - 8 * self.bytes))
    }

    fn perform_as(
        &self,
        order_of: impl Fn(Effect, Order) -> Order,
        effect_of: impl Fn(u64) -> Effect,
    ) -> u64 {
        let address = self.object as usize;
        // SAFETY: a read, which races with an atomic_init that does not happen before it.
        unsafe { access_plain(address, self.bytes, false) };
        // SAFETY: `__FILE__` is a literal.
        let site =
            Site { file: unsafe { CStr::from_ptr(self.file) }, line: self.line, order: self.order };
        let atomic = Atomic { address, initial: self.value_at(self.object) };
        execution::access(atomic, Some(site), order_of, self.order, |value| Some(effect_of(value)))
    }

    fn perform(&self, effect_of: impl Fn(u64) -> Effect) -> u64 {
        self.perform_as(|_, order| order, effect_of)
    }
}

#[unsafe(no_mangle)]
extern "C" fn model_load(access: &Access) -> u64 {
    access.perform(|_| Effect::Load)
}

#[unsafe(no_mangle)]
extern "C" fn model_store(access: &Access, value: u64) {
    access.perform(|_| Effect::Store(access.truncate(value)));
}

#[unsafe(no_mangle)]
extern "C" fn model_exchange(access: &Access, value: u64) -> u64 {
    access.perform(|_| Effect::Update(access.truncate(value)))
}

#[unsafe(no_mangle)]
extern "C" fn model_add(access: &Access, value: u64) -> u64 {
    access.perform(|old| Effect::Update(access.truncate(old.wrapping_add(value))))
}

#[unsafe(no_mangle)]
extern "C" fn model_compare_exchange(access: &Access, expected: &mut u32, value: u64) -> bool {
    assert_eq!(access.bytes, size_of_val(expected));
    let wanted = u64::from(*expected);
    let found = access.perform_as(
        |effect, order| if matches!(effect, Effect::Load) { Order::Relaxed } else { order },
        |old| if old == wanted { Effect::Update(access.truncate(value)) } else { Effect::Load },
    );
    *expected = found as u32;
    found == wanted
}

#[unsafe(no_mangle)]
extern "C" fn model_thread() -> c_uint {
    with(|execution| execution.current as c_uint)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn model_spawn(body: Body, argument: *mut c_void) -> c_uint {
    // SAFETY: C has no destructors to skip.
    unsafe { execution::spawn(body, argument) as c_uint }
}

#[unsafe(no_mangle)]
extern "C" fn model_join(thread: c_uint) {
    execution::join(thread as usize);
}

#[unsafe(no_mangle)]
extern "C" fn model_spin(loads: c_uint) {
    execution::spin(loads as usize);
}

#[unsafe(no_mangle)]
extern "C" fn model_errno() -> *mut c_int {
    static ERRNO: [AtomicI32; THREADS] = [const { AtomicI32::new(0) }; _];
    ERRNO[with(|execution| execution.current)].as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn model_expect(holds: bool, condition: *const c_char) {
    if !holds {
        // SAFETY: the condition is a literal.
        execution::fail(Fault::Unmet(unsafe { CStr::from_ptr(condition) }));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {}

macro_rules! plain_hooks {
    ($($read:ident $write:ident ($($parameter:ident)?) $bytes:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $read(start: usize $(, $parameter: usize)?) {
            // SAFETY: nothing is written.
            unsafe { access_plain(start, $bytes, false) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $write(start: usize $(, $parameter: usize)?) {
            // SAFETY: no scenario allocates.
            unsafe { access_plain(start, $bytes, true) }
        }
    )*};
}

plain_hooks! {
    __tsan_read1 __tsan_write1 () 1;
    __tsan_read2 __tsan_write2 () 2;
    __tsan_read4 __tsan_write4 () 4;
    __tsan_read8 __tsan_write8 () 8;
    __tsan_read16 __tsan_write16 () 16;
    __tsan_read_range __tsan_write_range (bytes) bytes;
}
