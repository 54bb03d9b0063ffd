#pragma once

#include <cstdint>
#include <exception>
#include <string>

#include "net/wire.h"

namespace fanfold::net {

// Why a job ended, in a form that every rank can throw.
struct Failure {
  enum class Kind : std::uint8_t { input, job, internal, loss, cancelled };

  static Failure of(const std::exception_ptr& error, Rank rank);
  static Failure of_loss(Rank rank, const std::string& cause);
  static Failure read(WireReader& reader);
  void write(WireWriter& writer) const;

  [[nodiscard]] bool is_located() const { return !summary.empty(); }
  // A mistake in a script or an input is not one rank's if rank 0 has found it too.
  [[nodiscard]] bool names_rank() const { return kind != Kind::loss && !(rank == 0 && is_mistake()); }
  [[nodiscard]] bool is_mistake() const { return kind == Kind::input || is_located(); }
  // Of the class that it was thrown as.
  [[nodiscard]] std::exception_ptr as_error() const;

  Kind kind;
  Rank rank;
  std::string message;
  std::string summary;  // of an error that is Located
};

}  // namespace fanfold::net
