#pragma once

#include "matrix/context.h"
#include "matrix/split/ranks.h"
#include "net/collectives.h"

namespace fanfold::runtime {

// What Context::ranks points to. matrix/split/split.h has what can be done with split matrices.
class ScriptRanks final : public split::Ranks {
 public:
  ScriptRanks(net::Collectives& all, std::size_t memory) : Ranks(all.rank(), all.ranks(), memory), all_(all) {}

  using Ranks::exchange;
  void exchange(std::span<const std::string_view> outgoing, Take take) override {
    all_.exchange(outgoing, [&](const net::Collectives::Piece& piece) {
      take(piece.from, piece.total, piece.offset, piece.bytes);
    });
  }

  [[nodiscard]] net::Collectives& collectives() const { return all_; }

 private:
  net::Collectives& all_;
};

// Null if the script runs alone.
inline net::Collectives* collectives_of(const Context& context) {
  return context.ranks != nullptr ? &dynamic_cast<ScriptRanks&>(*context.ranks).collectives() : nullptr;
}

}  // namespace fanfold::runtime
