// What LLVM's C API lacks. It translates and never decides; src/llvm/ffi.rs declares all of it.
// It is compiled for each release of LLVM, and hides their differences.
// One file, because each would take ten seconds to parse the same headers.

#include "llvm-c/Core.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/GlobalsModRef.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace {

enum class Stage { Start, Optimiser, Link, End }; // as in src/llvm.rs

using RunFn = bool (*)(Module *, Stage, bool optimising);

// The compiler that runs the pass, for questions about what it will do afterwards.
struct Compiler {
  PassBuilder &Builder;
  OptimizationLevel Level;
  FunctionAnalysisManager &FAM;
  std::unique_ptr<TargetMachine>
      Machine; // made on first need, as the builder keeps its own private
  std::optional<TargetLibraryInfo> Library;
  Stage When;
  // The costs for functions with these attributes, which name the processor.
  std::optional<std::pair<AttributeSet, TargetTransformInfo>> Costs;
};

thread_local Compiler *Current;

cl::list<std::string> Options("kpn-options", cl::desc("kpn's compile options, as in KPN_OPTIONS"));

struct KpnPass : PassInfoMixin<KpnPass> {
  RunFn Run;
  Stage When;
  PassBuilder &Builder;
  OptimizationLevel Level;

  KpnPass(RunFn Run, Stage When, PassBuilder &Builder, OptimizationLevel Level)
      : Run(Run), When(When), Builder(Builder), Level(Level) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
    Compiler Own{Builder, Level, FAM, nullptr, std::nullopt, When, std::nullopt};
    SaveAndRestore Running(Current, &Own);
    if (!Run(&M, When, Level != OptimizationLevel::O0))
      return PreservedAnalyses::all();
    if (When == Stage::Start || When == Stage::End)
      return PreservedAnalyses::none();
    // GlobalsAA survives invalidation unless it is named, and addresses of globals now escape.
    auto Nothing = PreservedAnalyses::none();
    Nothing.abandon<GlobalsAA>();
    MAM.invalidate(M, Nothing);
    MAM.getResult<GlobalsAA>(M);
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};

// The plugin's own analyses, so that looking at a function leaves clang's caches as they were.
struct Workshop {
  PassBuilder Builder;
  LoopAnalysisManager LAM;
  FunctionAnalysisManager FAM;
  CGSCCAnalysisManager CGAM;
  ModuleAnalysisManager MAM;

  Workshop() {
    Builder.registerModuleAnalyses(MAM);
    Builder.registerCGSCCAnalyses(CGAM);
    Builder.registerFunctionAnalyses(FAM);
    Builder.registerLoopAnalyses(LAM);
    Builder.crossRegisterProxies(LAM, FAM, CGAM, MAM);
  }
};

// Keeps the plugin's scratch work out of the user's remarks, and link errors away from clang's
// handler, which crashes on them.
struct Silence {
  struct Handler : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
  };

  LLVMContext &Context;
  std::unique_ptr<DiagnosticHandler> Previous;

  explicit Silence(LLVMContext &Context)
      : Context(Context), Previous(Context.getDiagnosticHandler()) {
    Context.setDiagnosticHandler(std::make_unique<Handler>());
  }
  // lld relies on the context to filter remarks, and clang does not mind.
  ~Silence() { Context.setDiagnosticHandler(std::move(Previous), true); }
};

using Sink = void (*)(void *, const char *, size_t);

void send(StringRef Text, Sink Append, void *To) { Append(To, Text.data(), Text.size()); }

const SCEV *known(const SCEV *S) { return isa<SCEVCouldNotCompute>(S) ? nullptr : S; }

// What LLVM knows of the target's libraries, whatever a single function's attributes turn off.
const TargetLibraryInfo &library(Function &Asking) {
  if (!Current->Library) {
    Current->Library = Current->FAM.getResult<TargetLibraryAnalysis>(Asking);
    Current->FAM.clear(Asking, Asking.getName()); // the function may be erased
  }
  return *Current->Library;
}

void findRecords(Value *V, SmallVectorImpl<DbgVariableRecord *> &Records) {
#if LLVM_VERSION_MAJOR >= 22
  findDbgUsers(V, Records);
#else
  SmallVector<DbgVariableIntrinsic *> Intrinsics;
  findDbgUsers(Intrinsics, V, &Records);
#endif
}

} // namespace

extern "C" {

// ---- The pass ----

void kpn_register(PassBuilder *PB, RunFn Run) {
  auto At = [Run, PB](Stage When) {
    return [=](ModulePassManager &MPM, OptimizationLevel Level, auto...) {
      MPM.addPass(KpnPass(Run, When, *PB, Level));
    };
  };
  PB->registerPipelineStartEPCallback(At(Stage::Start));
  PB->registerOptimizerEarlyEPCallback(At(Stage::Optimiser));
  PB->registerFullLinkTimeOptimizationEarlyEPCallback(At(Stage::Link));
  PB->registerOptimizerLastEPCallback(At(Stage::End));
  PB->registerFullLinkTimeOptimizationLastEPCallback(At(Stage::End));
  PB->registerPipelineParsingCallback([Run, PB](StringRef Name, ModulePassManager &MPM, auto) {
    if (Name == "kpn")
      MPM.addPass(KpnPass(Run, Stage::Optimiser, *PB, OptimizationLevel::O2));
    return Name == "kpn";
  });
}

void kpn_options(Sink Append, void *To) {
  for (const std::string &Text : Options)
    send(" " + Text, Append, To);
}

enum class Severity { Passed, Missed, Analysis, Warning, Error }; // as in src/llvm/diagnostic.rs

struct Detail {
  const char *Key, *Text;
  DILocation *Where;
};

// `Name` must outlive the context's remark streamer. Details reach optimisation records only.
void kpn_diagnose(Severity Level, Function *F, DILocation *Where, const char *Name,
                  const char *Text, const Detail *Details, size_t Count) {
  DiagnosticLocation At = Where ? DiagnosticLocation(DebugLoc(Where)) : F->getSubprogram();
  auto Emit = [&](auto Remark) {
    Remark << Text << DiagnosticInfoOptimizationBase::setExtraArgs();
    for (const Detail &Item : ArrayRef(Details, Count)) {
      DiagnosticInfoOptimizationBase::Argument Argument(Item.Key, Item.Text);
      Argument.Loc = DebugLoc(Item.Where);
      Remark << Argument;
    }
    F->getContext().diagnose(Remark);
  };
  switch (Level) {
  case Severity::Passed:
    return Emit(OptimizationRemark("kpn", Name, At, &F->front()));
  case Severity::Missed:
    return Emit(OptimizationRemarkMissed("kpn", Name, At, &F->front()));
  case Severity::Analysis:
    return Emit(OptimizationRemarkAnalysis("kpn", Name, At, &F->front()));
  case Severity::Warning:
    return Emit(DiagnosticInfoOptimizationFailure("kpn", Name, At, &F->front()));
  case Severity::Error:
    return F->getContext().emitError(Text);
  }
}

bool kpn_wants_missed_remarks(Module *M) {
  LLVMContext &Context = M->getContext();
  return Context.getLLVMRemarkStreamer() ||
         Context.getDiagHandlerPtr()->isMissedOptRemarkEnabled("kpn");
}

Module *kpn_read_bitcode(Module *Beside, const char *Start, size_t Length) {
  auto Read = parseBitcodeFile({{Start, Length}, "kpn runtime"}, Beside->getContext());
  return errorToBool(Read.takeError()) ? nullptr : Read->release();
}

void kpn_drop_module_flags(Module *M) {
  for (const char *Name : {"llvm.module.flags", "llvm.ident"})
    if (NamedMDNode *Node = M->getNamedMetadata(Name))
      M->eraseNamedMetadata(Node);
}

void kpn_add_constructor(Function *F) { appendToGlobalCtors(*F->getParent(), F, 0); }

// Consumes `Library`.
bool kpn_link(Module *M, Module *Library) {
  Silence Quiet(M->getContext());
  return !Linker::linkModules(*M, std::unique_ptr<Module>(Library));
}

// ---- Instructions ----

// Always one of LLVM 19's opcodes, as Rust's enum has no others.
bool kpn_opcode(Value *V, LLVMOpcode *Opcode) {
  if (!isa<Instruction, ConstantExpr>(V))
    return false;
  *Opcode = isa<Instruction>(V) ? LLVMGetInstructionOpcode(wrap(V)) : LLVMGetConstOpcode(wrap(V));
#if LLVM_VERSION_MAJOR >= 22
  if (*Opcode == LLVMPtrToAddr)
    *Opcode = LLVMPtrToInt;
#endif
  return true;
}
ConstantInt *kpn_switch_case(Value *V, unsigned Index) {
  auto *Switch = dyn_cast<SwitchInst>(V);
  return Switch && Index < Switch->getNumCases() ? (Switch->case_begin() + Index)->getCaseValue()
                                                 : nullptr;
}

// ---- What the compiler will do ----

static TargetMachine *machine(Function *F) {
  if (!Current->Machine) {
    const auto &Name = F->getParent()->getTargetTriple();
    std::string Error;
    const Target *Backend = TargetRegistry::lookupTarget(Name, Error);
    Current->Machine.reset(Backend->createTargetMachine(Name, "", "", {}, std::nullopt));
  }
  return Current->Machine.get();
}

enum class Operation { RealSum, Product, Quotient, Maximum }; // as in src/llvm/function.rs

bool kpn_has_instruction(Function *F, Operation Which, Type *Ty) {
  const unsigned Nodes[] = {ISD::FADD, ISD::MUL, ISD::SDIV, ISD::SMAX};
  const TargetLowering *Lowering = machine(F)->getSubtargetImpl(*F)->getTargetLowering();
  return Lowering->isOperationLegalOrCustom(Nodes[static_cast<int>(Which)],
                                            Lowering->getValueType(F->getDataLayout(), Ty));
}

// The question that SelectionDAGBuilder asks before it lowers `llvm.fmuladd`.
bool kpn_fuses(Function *F, Type *Ty) {
#if LLVM_VERSION_MAJOR >= 22
  MachineModuleInfo Info(machine(F));
#else
  MachineModuleInfo Info(static_cast<LLVMTargetMachine *>(machine(F)));
#endif
  MachineFunction &Lowered = Info.getOrCreateMachineFunction(*F);
  const TargetLowering *Lowering = Lowered.getSubtarget().getTargetLowering();
  return Lowering->isFMAFasterThanFMulAndFAdd(Lowered,
                                              Lowering->getValueType(F->getDataLayout(), Ty));
}

bool kpn_orders_reductions(Function *F) {
  bool Orders = Current->FAM.getResult<TargetIRAnalysis>(*F).enableOrderedReductions();
  Current->FAM.clear(*F, F->getName()); // the function may be erased
  return Orders;
}

// LLVM's reciprocal throughput and latency, in cycles. 0 where it has none.
void kpn_cycles(Instruction *I, double Cycles[2]) {
  Function &F = *I->getFunction();
  AttributeSet Attributes = F.getAttributes().getFnAttrs();
  if (!Current->Costs || Current->Costs->first != Attributes) {
    Current->Costs.emplace(Attributes, std::move(Current->FAM.getResult<TargetIRAnalysis>(F)));
    Current->FAM.clear(F, F.getName()); // the function may be erased
  }
  for (auto Kind : {TargetTransformInfo::TCK_RecipThroughput, TargetTransformInfo::TCK_Latency}) {
    InstructionCost Cost = Current->Costs->second.getInstructionCost(I, Kind);
#if LLVM_VERSION_MAJOR >= 22
    *Cycles++ = Cost.isValid() ? Cost.getValue() : 0;
#else
    *Cycles++ = Cost.getValue().value_or(0);
#endif
  }
}

enum class Builtin { Unlisted, Listed, Excluded }; // as in src/llvm/value.rs

Builtin kpn_builtin(CallBase *Call) {
  const TargetLibraryInfo &Library = library(*Call->getFunction());
  const Function &Callee = *Call->getCalledFunction();
  LibFunc Which;
  if (Library.getLibFunc(Callee, Which))
    return Builtin::Listed;
  return Library.getLibFunc(Callee.getName(), Which) ? Builtin::Excluded : Builtin::Unlisted;
}

bool kpn_is_no_builtin(CallBase *Call) { return Call->isNoBuiltin(); }

bool kpn_has_vector_variant(CallBase *Call) {
  return library(*Call->getFunction()).isFunctionVectorizable(Call->getCalledFunction()->getName());
}

Stage kpn_stage() { return Current->When; }

// The passes that follow this one, by their classes. Flags such as -fno-vectorize show only here.
void kpn_later_passes(Sink Append, void *To) {
  std::string Text;
  raw_string_ostream Stream(Text);
  Current->Builder.buildModuleOptimizationPipeline(Current->Level, ThinOrFullLTOPhase::None)
      .printPipeline(Stream, [](StringRef Class) { return Class; });
  send(Text, Append, To);
}

// Some passes infer attributes, such as the result's range. The body may still be changed, and they
// would then be false.
static void runOnBody(FunctionPassManager &Passes, Function &F, FunctionAnalysisManager &FAM) {
  AttributeList Before = F.getAttributes();
  Passes.run(F, FAM);
  F.setAttributes(Before);
}

// As kpn_run_passes, with the compiler's own knowledge of the target and the module.
bool kpn_run_target_passes(Function *F, const char *Pipeline) {
  Silence Quiet(F->getContext());
  FunctionPassManager Passes;
  if (errorToBool(Current->Builder.parsePassPipeline(Passes, Pipeline)))
    return false;
  runOnBody(Passes, *F, Current->FAM);
  Current->FAM.clear(*F, F->getName());
  return true;
}

// ---- Analyses ----

Workshop *kpn_workshop_new() { return new Workshop; }
void kpn_workshop_free(Workshop *W) { delete W; }

LoopInfo *kpn_loop_info(Workshop *W, Function *F) { return &W->FAM.getResult<LoopAnalysis>(*F); }
Loop *kpn_loop_for(LoopInfo *LI, BasicBlock *B) { return LI->getLoopFor(B); }
Loop *kpn_loop_parent(Loop *L) { return L->getParentLoop(); }
BasicBlock *kpn_loop_header(Loop *L) { return L->getHeader(); }
BasicBlock *const *kpn_loop_blocks(Loop *L, size_t *Count) {
  *Count = L->getNumBlocks();
  return L->getBlocks().data();
}
bool kpn_loop_contains(Loop *L, BasicBlock *B) { return L->contains(B); }
bool kpn_loop_is_vectorised(Loop *L) {
  return getBooleanLoopAttribute(L, "llvm.loop.isvectorized");
}
// The question that LoopVectorizeHints::allowReordering answers.
bool kpn_loop_allows_reordering(Loop *L) {
  return getBooleanLoopAttribute(L, "llvm.loop.vectorize.enable") ||
         getOptionalIntLoopAttribute(L, "llvm.loop.vectorize.width").value_or(0) > 1;
}
void kpn_loop_add_property(Loop *L, const char *Name) { addStringMetadataToLoop(L, Name); }
// Each name ends with a line break.
void kpn_loop_properties(Loop *L, Sink Append, void *To) {
  if (MDNode *Id = L->getLoopID())
    for (const MDOperand &Item : drop_begin(Id->operands()))
      if (auto *Property = dyn_cast<MDTuple>(Item); Property && Property->getNumOperands())
        if (auto *Name = dyn_cast<MDString>(Property->getOperand(0)))
          send((Name->getString() + "\n").str(), Append, To);
}
DILocation *kpn_loop_location(Loop *L) { return L->getStartLoc(); }

DominatorTree *kpn_dominators(Workshop *W, Function *F) {
  return &W->FAM.getResult<DominatorTreeAnalysis>(*F);
}
bool kpn_dominates(DominatorTree *DT, BasicBlock *A, BasicBlock *B) { return DT->dominates(A, B); }
BasicBlock *kpn_immediate_dominator(DominatorTree *DT, BasicBlock *B) {
  auto *Node = DT->getNode(B);
  return Node && Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
}

ScalarEvolution *kpn_evolution(Workshop *W, Function *F) {
  return &W->FAM.getResult<ScalarEvolutionAnalysis>(*F);
}
const SCEV *kpn_scev(ScalarEvolution *SE, Value *V, Loop *Scope) {
  return SE->isSCEVable(V->getType()) ? known(SE->getSCEVAtScope(V, Scope)) : nullptr;
}
const SCEV *kpn_scev_minus(ScalarEvolution *SE, const SCEV *A, const SCEV *B) {
  return known(SE->getMinusSCEV(A, B));
}
const SCEV *kpn_scev_guarded(ScalarEvolution *SE, const SCEV *S, Loop *L) {
  return SE->applyLoopGuards(S, L);
}
const SCEV *kpn_exit_count(ScalarEvolution *SE, Loop *L, BasicBlock *Exiting) {
  return known(SE->getExitCount(L, Exiting));
}
const SCEV *kpn_most_backedges(ScalarEvolution *SE, Loop *L, bool Constant) {
  return known(Constant ? SE->getConstantMaxBackedgeTakenCount(L)
                        : SE->getSymbolicMaxBackedgeTakenCount(L));
}
uint32_t kpn_scev_bits(ScalarEvolution *SE, const SCEV *S) {
  return SE->getTypeSizeInBits(S->getType());
}
// For expressions of at most 64 bits. Unsigned ends come back as their bit patterns.
void kpn_scev_range(ScalarEvolution *SE, const SCEV *S, bool Signed, int64_t Ends[2]) {
  Ends[0] =
      Signed ? SE->getSignedRangeMin(S).getSExtValue() : SE->getUnsignedRangeMin(S).getZExtValue();
  Ends[1] =
      Signed ? SE->getSignedRangeMax(S).getSExtValue() : SE->getUnsignedRangeMax(S).getZExtValue();
}
uint32_t kpn_scev_kind(const SCEV *S) {
  // In the order of llvm::ScevKind.
  static const SCEVTypes Kinds[] = {scConstant, scUnknown,  scTruncate, scZeroExtend, scSignExtend,
                                    scAddExpr,  scMulExpr,  scUDivExpr, scAddRecExpr, scSMinExpr,
                                    scSMaxExpr, scUMinExpr, scUMaxExpr};
  auto Kind = S->getSCEVType() == scSequentialUMinExpr ? scUMinExpr : S->getSCEVType();
  return find(Kinds, Kind) - Kinds;
}
const SCEV *kpn_scev_operand(const SCEV *S, size_t Index) {
  return Index < S->operands().size() ? S->operands()[Index] : nullptr;
}
Value *kpn_scev_value(const SCEV *S) {
  auto *Unknown = dyn_cast<SCEVUnknown>(S);
  return Unknown ? Unknown->getValue() : nullptr;
}
const Loop *kpn_scev_loop(const SCEV *S) {
  auto *Recurrence = dyn_cast<SCEVAddRecExpr>(S);
  return Recurrence ? Recurrence->getLoop() : nullptr;
}
bool kpn_scev_no_wrap(const SCEV *S, bool Signed) {
  auto *Sum = dyn_cast<SCEVNAryExpr>(S);
  return Sum && (Signed ? Sum->hasNoSignedWrap() : Sum->hasNoUnsignedWrap());
}
Value *kpn_scev_expand(ScalarEvolution *SE, const SCEV *S, Instruction *Before) {
#if LLVM_VERSION_MAJOR >= 22
  SCEVExpander Expander(*SE, "kpn", false);
#else
  SCEVExpander Expander(*SE, Before->getDataLayout(), "kpn", false);
#endif
  return Expander.isSafeToExpandAt(S, Before) ? Expander.expandCodeFor(S, nullptr, Before)
                                              : nullptr;
}

Constant *kpn_fold(Instruction *I, Constant *const *Operands) {
  return ConstantFoldInstOperands(I, {Operands, I->getNumOperands()}, I->getDataLayout());
}
Constant *kpn_constant_at(Constant *Pointer, int64_t Offset, Type *Ty) {
  auto *Table = dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer));
  if (!Table)
    return nullptr;
  const DataLayout &Layout = Table->getParent()->getDataLayout();
  APInt Bytes(Layout.getIndexTypeSizeInBits(Pointer->getType()), Offset, true);
  return ConstantFoldLoadFromConstPtr(Pointer, Ty, Bytes, Layout);
}

bool kpn_may_return_twice(CallBase *Call) { return Call->hasFnAttr(Attribute::ReturnsTwice); }
Type *kpn_by_value_type(CallBase *Call, unsigned Index) { return Call->getParamByValType(Index); }
bool kpn_is_position_independent_executable(Module *M) {
  return M->getPIELevel() != PIELevel::Default;
}
bool kpn_is_speculatable(Instruction *I) { return isSafeToSpeculativelyExecute(I); }
bool kpn_has_side_effects(Instruction *I) {
  return I->mayHaveSideEffects() || I->mayReadFromMemory();
}
bool kpn_may_be_captured(Value *Pointer) {
#if LLVM_VERSION_MAJOR >= 22
  return PointerMayBeCaptured(Pointer, /*ReturnCaptures=*/true);
#else
  return PointerMayBeCaptured(Pointer, /*ReturnCaptures=*/true, /*StoreCaptures=*/true);
#endif
}
bool kpn_is_interposable(GlobalValue *G) { return G->isInterposable(); }
bool kpn_is_preemptible(GlobalValue *G) { return G->hasExternalLinkage() && !G->isDSOLocal(); }
bool kpn_is_inline_viable(Function *F) { return isInlineViable(*F).isSuccess(); }
bool kpn_constant_string(Value *Pointer, Sink Append, void *To) {
  StringRef Text;
  return getConstantStringInfo(Pointer, Text) && (send(Text, Append, To), true);
}

// ---- Changing functions ----

bool kpn_run_passes(Function *F, const char *Pipeline) {
  Silence Quiet(F->getContext());
  Workshop W;
  FunctionPassManager Passes;
  if (errorToBool(W.Builder.parsePassPipeline(Passes, Pipeline)))
    return false;
  runOnBody(Passes, *F, W.FAM);
  return true;
}

bool kpn_is_broken(Function *F, Sink Append, void *To) {
  std::string Faults;
  raw_string_ostream Stream(Faults);
  return verifyFunction(*F, &Stream) && (send(Faults, Append, To), true);
}

Function *kpn_clone_function(Function *F) {
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(F, Map);
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setComdat(nullptr);
  return Copy;
}
// The copy may return any value, so nothing is promised of its result.
Function *kpn_clone_with_pointer(Function *F) {
  SmallVector<Type *> Types(F->getFunctionType()->params());
  Types.push_back(PointerType::getUnqual(F->getContext()));
  auto *Copy = Function::Create(FunctionType::get(F->getReturnType(), Types, false),
                                F->getLinkage(), F->getAddressSpace(), "", F->getParent());
  ValueToValueMapTy Map;
  for (Argument &A : F->args())
    Map[&A] = Copy->getArg(A.getArgNo());
  SmallVector<ReturnInst *> Returns;
  CloneFunctionInto(Copy, F, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setComdat(nullptr);
  for (const char *Name : {"noundef", "nonnull", "range", "nofpclass", "dereferenceable"})
    Copy->removeRetAttr(Attribute::getAttrKindFromName(Name));
  for (Argument &A : Copy->args())
    A.removeAttr(Attribute::Returned);
  return Copy;
}
// Variadic arguments are dropped.
CallInst *kpn_replace_with_pointer(CallInst *Old, Function *Copy, Value *Last) {
  SmallVector<Value *> Arguments(Old->arg_begin(), Old->arg_begin() + (Copy->arg_size() - 1));
  Arguments.push_back(Last);
  CallInst *New = CallInst::Create(Copy, Arguments, "", Old->getIterator());
  New->setAttributes(Copy->getAttributes().removeFnAttributes(Copy->getContext()));
  New->setCallingConv(Copy->getCallingConv());
  New->setDebugLoc(Old->getDebugLoc());
  if (Old->isStrictFP())
    New->addFnAttr(Attribute::StrictFP);
  Old->replaceAllUsesWith(New);
  Old->eraseFromParent();
  return New;
}
void kpn_take_body(Function *F, Function *Copy) {
  for (BasicBlock &B : *F)
    B.dropAllReferences();
  while (!F->empty())
    F->front().eraseFromParent();
  F->splice(F->end(), Copy);
  F->setSubprogram(Copy->getSubprogram());
  for (Argument &A : Copy->args())
    A.replaceAllUsesWith(F->getArg(A.getArgNo()));
  Copy->replaceAllUsesWith(F);
  Copy->eraseFromParent();
}
void kpn_drop_unreachable(Function *F) { EliminateUnreachableBlocks(*F); }
void kpn_strip_debug_information(Function *F) { stripDebugInfo(*F); }
void kpn_gut(Function *F) {
  GlobalValue::LinkageTypes Linkage = F->getLinkage();
  F->deleteBody();
  F->setLinkage(Linkage);
  new UnreachableInst(F->getContext(), BasicBlock::Create(F->getContext(), "", F));
}
bool kpn_inline(CallBase *Call) {
  InlineFunctionInfo Info;
  return InlineFunction(*Call, Info).isSuccess();
}
BasicBlock *kpn_split_before(Instruction *I) { return I->getParent()->splitBasicBlock(I); }
void kpn_change_to_call(InvokeInst *Invoke) { changeToCall(Invoke); }
void kpn_merge_into_predecessor(BasicBlock *B) { MergeBlockIntoPredecessor(B); }
void kpn_move_before(Instruction *I, Instruction *Before) {
  I->moveBefore(*Before->getParent(), Before->getIterator());
}
void kpn_mark_unlikely(Instruction *Branch) {
  Branch->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(Branch->getContext()).createUnlikelyBranchWeights());
}
bool kpn_is_twin(Instruction *A, Instruction *B) { return A->isIdenticalToWhenDefined(B); }
void kpn_intersect_flags(Instruction *I, Instruction *Other) { I->andIRFlags(Other); }
void kpn_drop_assumptions(Instruction *I) { I->dropUBImplyingAttrsAndMetadata(); }
// The type of an access holds wherever its result is used.
void kpn_speculate(Instruction *I) {
  MDNode *Tag = I->getMetadata(LLVMContext::MD_tbaa);
  I->dropUBImplyingAttrsAndMetadata();
  I->dropPoisonGeneratingAnnotations();
  I->setMetadata(LLVMContext::MD_tbaa, Tag);
}
void kpn_drop_overflow_flags(Instruction *I) { I->dropPoisonGeneratingAnnotations(); }
void kpn_set_incoming_block(PHINode *Phi, unsigned Index, BasicBlock *B) {
  Phi->setIncomingBlock(Index, B);
}
void kpn_remove_incoming(PHINode *Phi, unsigned Index) { Phi->removeIncomingValue(Index, false); }
void kpn_copy_function_attributes(Function *To, Function *From) {
  To->addFnAttrs(AttrBuilder(To->getContext(), From->getAttributes().getFnAttrs()));
}
void kpn_take_callee_type(CallBase *Call) {
  Call->mutateFunctionType(cast<Function>(Call->getCalledOperand())->getFunctionType());
}
void kpn_set_range(Argument *A, int64_t Low, int64_t High) {
  unsigned Bits = A->getType()->getIntegerBitWidth();
  auto Range = ConstantRange::getNonEmpty(APInt(Bits, Low, true), APInt(Bits, High, true) + 1);
  if (!Range.isFullSet())
    A->addAttr(Attribute::get(A->getContext(), Attribute::Range, Range));
}

// ---- Debug information ----

// The source variable that `V` holds or points to, or null.
static DIVariable *variableOf(Value *V) {
  SmallVector<DIGlobalVariableExpression *> Globals;
  SmallVector<DbgVariableRecord *> Records;
  if (auto *G = dyn_cast<GlobalVariable>(V))
    G->getDebugInfo(Globals);
  else if (!isa<Constant>(V))
    findRecords(V, Records);
  // Variables that are computed from the value name it too, as do inlined callees' parameters.
  auto Rank = [](DbgVariableRecord *R) {
    return std::pair(R->getExpression()->isComplex(), R->getDebugLoc().getInlinedAt() != nullptr);
  };
  stable_sort(Records, [&](auto *A, auto *B) { return Rank(A) < Rank(B); });
  if (!Globals.empty())
    return Globals[0]->getVariable();
  return Records.empty() ? nullptr : Records[0]->getVariable();
}

void kpn_variable_name(Value *V, Sink Append, void *To) {
  if (DIVariable *Variable = variableOf(V))
    send(Variable->getName(), Append, To);
}

void kpn_variable_owner(Value *V, Sink Append, void *To) {
  if (auto *Local = dyn_cast_or_null<DILocalVariable>(variableOf(V))) {
    DISubprogram *Owner = Local->getScope()->getSubprogram();
    send(Owner->getLinkageName().empty() ? Owner->getName() : Owner->getLinkageName(), Append, To);
  }
}

// A line `STRUCTURE.MEMBER OFFSET` for each member, under the structure's tag and its typedefs.
void kpn_members(Module *M, Sink Append, void *To) {
  DebugInfoFinder Finder;
  Finder.processModule(*M);
  for (DIType *Named : Finder.types()) {
    auto *Alias = Named->getTag() == dwarf::DW_TAG_typedef ? cast<DIDerivedType>(Named) : nullptr;
    auto *Structure = dyn_cast_or_null<DICompositeType>(Alias ? Alias->getBaseType() : Named);
    if (!Structure || Structure->getTag() != dwarf::DW_TAG_structure_type)
      continue;
    for (DINode *Item : Structure->getElements())
      if (auto *Member = dyn_cast<DIDerivedType>(Item))
        send((Named->getName() + "." + Member->getName() + " " +
              Twine(Member->getOffsetInBits() / 8) + "\n")
                 .str(),
             Append, To);
  }
}

DILocation *kpn_first_location(Function *F) {
  DISubprogram *Own = F->getSubprogram();
  return Own ? DILocation::get(F->getContext(), Own->getLine(), 0, Own) : nullptr;
}

void kpn_subprogram_name(DILocation *Where, Sink Append, void *To) {
  send(Where->getScope()->getSubprogram()->getName(), Append, To);
}

// The name of a C++ function without its scope, its parameters and its tags.
bool kpn_base_name(const char *Symbol, Sink Append, void *To) {
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Symbol) || !Demangler.isFunction())
    return false;
  char *Name = Demangler.getFunctionBaseName(nullptr, nullptr);
  send(Name, Append, To);
  std::free(Name);
  return true;
}

// Gives `F`, made of pieces of `Host`, a subprogram in which those pieces count as inlined.
void kpn_adopt_locations(Function *F, Function *Host, unsigned Line) {
  DISubprogram *Original = Host->getSubprogram();
  if (!Original) {
    stripDebugInfo(*F);
    return;
  }
  LLVMContext &Context = F->getContext();
  DIBuilder Builder(*F->getParent(), false, Original->getUnit());
  auto *Own = Builder.createFunction(
      Original->getFile(), F->getName(), F->getName(), Original->getFile(), Line,
      Builder.createSubroutineType(Builder.getOrCreateTypeArray({})), Line, DINode::FlagArtificial,
      DISubprogram::toSPFlags(true, true, true));
  F->setSubprogram(Own);
  DenseMap<const MDNode *, MDNode *> Cache;
  auto *Entry = DILocation::get(Context, Line, 0, Own);
  auto Adopt = [&](DILocation *Old) {
    return DILocation::get(Context, Old->getLine(), Old->getColumn(), Old->getScope(),
                           DebugLoc::appendInlinedAt(Old, Entry, Context, Cache));
  };
  for (BasicBlock &B : *F)
    for (Instruction &I : B) {
      I.dropDbgRecords();
      I.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
      I.setDebugLoc(I.getDebugLoc() ? Adopt(I.getDebugLoc()) : DILocation::get(Context, 0, 0, Own));
      updateLoopMetadataDebugLocations(I, [&](Metadata *Item) -> Metadata * {
        auto *Location = dyn_cast<DILocation>(Item);
        return Location ? Adopt(Location) : Item;
      });
    }
  Builder.finalizeSubprogram(Own);
}

} // extern "C"
