#include "runtime/native/loop.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "base/system_text.h"
#include "jit/kernel_cache.h"
#include "matrix/number_text.h"

namespace fanfold::runtime::native {
namespace {

constexpr std::size_t kMostVersions = 8;

// Interpreting so many turns takes about as long as compiling, which has a fixed cost and one for each instruction.
std::int64_t turns_until_hot(std::int64_t length) {
  const std::string given = variable("FANFOLD_HOT_TURNS");
  if (given.empty()) return 10'000 + (1'000'000 / length);
  const std::optional<std::int64_t> turns = parse_integer(given);
  if (!turns || *turns < 0) fail<InputError>("FANFOLD_HOT_TURNS must be a count, not {}", in_quotes(given));
  return *turns;
}

}  // namespace

Loop::Loop(const Bytecode& bytecode, Extent extent, const ir::Site& site)
    : bytecode_(bytecode),
      extent_(extent),
      site_(site),
      hot_turns_(turns_until_hot(length())),
      turns_to_go_(hot_turns_) {}

const Loop::Version* Loop::find(const Value* frame, const Context& context) const {
  const auto fits = [&](const Translation::Input& input) {
    return holds_of(frame[input.slot], context) == input.holds;
  };
  const Version* version = newest_.load(std::memory_order_acquire);
  while (version != nullptr && !std::ranges::all_of(version->translation.inputs, fits)) version = version->older;
  return version;
}

bool Loop::warm_up(std::int64_t turns) { return turns_to_go_.fetch_sub(turns, std::memory_order_relaxed) < turns; }

const Loop::Version& Loop::compile(const Value* frame, const Context& context) {
  const std::scoped_lock lock(mutex_);
  if (const Version* made_meanwhile = find(frame, context)) return *made_meanwhile;
  if (versions_.empty()) line_ = line_number_of(site_.span);
  auto version = std::make_unique<Version>(translate(bytecode_, extent_, frame, context));
  Translation& translation = version->translation;
  try {
    if (translation.obstacle.empty()) version->function = jit::KernelCache::shared().get(translation.kernel);
  } catch (const JobError& error) {
    translation.obstacle = text("of this: {}", error.what());
  }
  translation.kernel.steps = {};
  version->older = newest_.load();
  versions_.push_back(std::move(version));
  newest_.store(versions_.back().get(), std::memory_order_release);
  turns_to_go_ = versions_.size() < kMostVersions ? hot_turns_ : std::numeric_limits<std::int64_t>::max();
  return *versions_.back();
}

bool Loop::is_native() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(versions_, [](const auto& version) { return version->function != nullptr; });
}

std::string Loop::describe() const {
  const Version* newest = newest_.load(std::memory_order_acquire);
  if (newest == nullptr) return "";
  if (is_native()) return text("the loop at {} is native\n", position_of(site_.span));
  return text("the loop at {} is interpreted, because {}\n", position_of(site_.span), newest->translation.obstacle);
}

}  // namespace fanfold::runtime::native
