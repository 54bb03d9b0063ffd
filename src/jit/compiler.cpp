#include "jit/compiler.h"

#include <dlfcn.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <sleef.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/build_id.h"
#include "base/error.h"
#include "jit/disk_cache.h"
#include "jit/emit_loop.h"
#include "jit/emitter.h"
#include "jit/layouts.h"

namespace fanfold::jit {
namespace {

// A pass over rows is already vectorised and unrolled, so the full pipeline would only add time. A loop is written
// naively, with checks that are mostly decided or do not change from turn to turn.
constexpr const char* kForPasses = "mem2reg,early-cse";
constexpr const char* kForLoops =
    "function(simplifycfg,mem2reg,scalarizer,sccp,early-cse,adce,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm))";

template <class Handle>
auto owned(Handle* handle, void (*dispose)(Handle*)) {
  return std::unique_ptr<Handle, void (*)(Handle*)>(handle, dispose);
}

std::string take_message(char* message) { return owned(message, LLVMDisposeMessage).get(); }

void check(LLVMErrorRef error) {
  if (error != nullptr) throw JobError(owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

// What code is generated for. FANFOLD_CPU=baseline leaves out all that not every CPU of this architecture has.
struct Host {
  Host() {
    const char* choice = std::getenv("FANFOLD_CPU");
    if (choice == nullptr || std::string_view(choice) != "baseline") {
      cpu = take_message(LLVMGetHostCPUName());
      features = take_message(LLVMGetHostCPUFeatures());
    }
    const auto has = [&](std::string_view feature) {
      return (features + ",").find(text("+{},", feature)) != std::string::npos;
    };
    if (has("avx2") && has("fma")) vectors = {4, "avx2"};
  }

  std::string triple = take_message(LLVMGetDefaultTargetTriple());
  std::string cpu;
  std::string features;
  Vectors vectors;
};

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    // To save registers, the scheduler would put independent chains one after the other, and kernels would take up to
    // half as long again as with the spills. LLVM has this setting only for the whole process.
    const std::array options{"fanfold", "-misched-regpressure=false"};
    LLVMParseCommandLineOptions(options.size(), options.data(), "");
  });
}

// ORC only links: each compilation makes its own object file, with no lock held.
class Linker {
 public:
  Linker() {
    initialize_llvm();
    check(LLVMOrcCreateLLJIT(&jit_, nullptr));
    // By its path, because a library that fanfold is loaded into may keep its symbols to itself.
    Dl_info sleef{};
    if (dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &sleef) == 0) bug("SLEEF is not loaded");
    LLVMOrcDefinitionGeneratorRef symbols = nullptr;
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&symbols, sleef.dli_fname,
                                                            LLVMOrcLLJITGetGlobalPrefix(jit_), nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_), symbols);
  }

  [[nodiscard]] fusion::KernelFunction load(std::string_view object, const std::string& symbol) const {
    check(LLVMOrcLLJITAddObjectFile(
        jit_, LLVMOrcLLJITGetMainJITDylib(jit_),
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), symbol.c_str())));
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(jit_, &address, symbol.c_str()));
    return std::bit_cast<fusion::KernelFunction>(address);
  }

 private:
  LLVMOrcLLJITRef jit_ = nullptr;  // never disposed of: kernels may run until the process ends
};

auto make_target_machine(const Host& host) {
  initialize_llvm();
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(host.triple.c_str(), &target, &message) != 0) throw JobError(take_message(message));
  return owned(LLVMCreateTargetMachine(target, host.triple.c_str(), host.cpu.c_str(), host.features.c_str(),
                                       LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall),
               LLVMDisposeTargetMachine);
}

std::string emit_object(Blueprint kernel, const std::string& symbol, const Host& host) {
  const auto machine = make_target_machine(host);
  const auto context = owned(LLVMContextCreate(), LLVMContextDispose);
  const auto module = owned(LLVMModuleCreateWithNameInContext(symbol.c_str(), context.get()), LLVMDisposeModule);
  LLVMSetTarget(module.get(), host.triple.c_str());
  LLVMSetModuleDataLayout(module.get(), owned(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData).get());

  Emitter emitter(module.get(), symbol, kernel.pass != nullptr ? host.vectors : Vectors{.lanes = 1});
  if (kernel.pass != nullptr) {
    (kernel.pass->layout == fusion::Kernel::Layout::narrow ? emit_narrow : emit_wide)(*kernel.pass, emitter);
  } else {
    emit_loop(*kernel.loop, emitter);
  }
  emitter.finish();
  char* message = nullptr;
  const bool is_broken = LLVMVerifyModule(module.get(), LLVMReturnStatusAction, &message) != 0;
  if (const std::string report = take_message(message); is_broken) bug(report);

  const auto options = owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  check(LLVMRunPasses(module.get(), kernel.pass != nullptr ? kForPasses : kForLoops, machine.get(), options.get()));
  LLVMMemoryBufferRef object = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), LLVMObjectFile, &message, &object) != 0) {
    throw JobError(take_message(message));
  }
  const auto buffer = owned(object, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(buffer.get()), LLVMGetBufferSize(buffer.get())};
}

const Linker& linker() {
  static const Linker linker;
  return linker;
}

const Host& host() {
  static const Host host;
  return host;
}

std::string symbol_for(const std::string& key) { return "fanfold_stored_kernel_" + digest(key); }

}  // namespace

std::string object_key(Blueprint kernel) {
  static const std::string build = build_id();
  if (build.empty()) return "";
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return text("build {}\nLLVM {}.{}.{}\ntarget {} {} {}\nkernel {}\n", build, major, minor, patch, host().triple,
              host().cpu, host().features, kernel.key());
}

std::string compile_object(Blueprint kernel, const std::string& key) {
  return emit_object(kernel, symbol_for(key), host());
}

fusion::KernelFunction load_object(std::string_view object, const std::string& key) {
  return linker().load(object, symbol_for(key));
}

fusion::KernelFunction compile_kernel(Blueprint kernel) {
  static std::atomic<int> serial = 0;
  const std::string symbol = text("fanfold_kernel_{}", serial++);
  return linker().load(emit_object(kernel, symbol, host()), symbol);
}

}  // namespace fanfold::jit
