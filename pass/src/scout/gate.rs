//! The only changes to the program's own code: a test at the start of each iteration, which may hand
//! that iteration to the runtime, and a call before the process ends without its destructors.

use super::copies::Copies;
use super::loops::HotLoop;
use super::outline::outline;
use super::{abi, variables};
use crate::emit::withdraw_promises;
use crate::llvm::{Analyses, Block, Builder, Function, Predicate, Value};
use crate::options::Options;
use crate::program::Program;

const EXITS: [&str; 12] = [
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execveat",
    "execvp",
    "execvpe",
    "fexecve",
    "_exit",
    "_Exit",
    "quick_exit",
];

pub fn add(hot: &HotLoop, copies: &mut Copies, options: &Options) {
    let (header, host) = (hot.header, hot.header.function());
    let module = host.module();
    let body = header.insertion_point().split_before();
    // The gates of other loops may have added blocks.
    let all = Analyses::of(host).loop_at(header).expect("a loop").blocks();
    let mut blocks: Vec<Block> = vec![body];
    blocks.extend(all.into_iter().filter(|&block| block != header && block != body));

    let outlined = outline(&blocks, &format!("{}.kpn", host.name()));
    // The copy of the body cannot mark the lifetimes of the host's variables, so nothing may.
    for variable in variables::marked_in(&blocks).difference(&outlined.private) {
        variable.users().into_iter().filter(|it| it.is_lifetime_marker()).for_each(Value::erase);
    }
    let section = copies.add_body(&outlined, hot.at.map_or(0, |at| at.line()));
    let most_bytes = options.memory.unwrap_or(0);
    let place = crate::emit::place_of_loop(hot.at, hot.at.map_or(0, |at| at.line()), host);
    let site =
        abi::Loop { body: section, is_forced: options.force, most_bytes, place }.add_to(module);

    header.terminator().erase();
    let builder = Builder::at_end(header);
    // `hot.at` may be from before inlining or copying, and so of another function.
    builder.locate(host.first_location());
    let (asking, entering) = (builder.add_block(), builder.add_block());
    let fuel = module.add_variable("kpn.fuel", builder.word(0)).in_each_thread();
    let fuel = builder.intrinsic("llvm.threadlocal.address", &[fuel]);
    let left = builder.subtract(builder.load(module.word(), fuel), builder.word(1));
    builder.store(left, fuel);
    builder
        .branch(builder.compare(Predicate::LLVMIntSLT, left, builder.word(0)), asking, body)
        .mark_unlikely();
    builder.go_to(asking);
    let answer = builder.call_named(abi::ASK, module.int(8), &[site, fuel]);
    builder.branch(builder.is_not_zero(answer), entering, body);
    builder.go_to(entering);
    let call = |frame| _ = builder.call_named(abi::UNIT, module.void(), &[frame, site]);
    outlined.enter_beside(&builder, call);
    withdraw_promises(host);
}

/// A copy would outlive these calls, and its end would then show as `SIGCHLD` or an orphan.
pub fn add_exits(program: &Program) {
    let is_exit = |it: &Value| {
        let name = it.callee().filter(|it| !it.has_body()).map(Function::name);
        name.is_some_and(|name| EXITS.contains(&&*name))
    };
    for exit in program.functions.iter().flat_map(|it| it.instructions()).filter(is_exit) {
        let builder = Builder::before(exit);
        builder.call_named(abi::QUIT, builder.module.void(), &[]);
    }
}
