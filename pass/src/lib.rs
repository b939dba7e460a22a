mod llvm;
fn run(_: llvm::Module, _: bool) -> bool { false }
