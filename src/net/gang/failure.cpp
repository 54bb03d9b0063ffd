#include "net/gang/failure.h"

#include "base/error.h"
#include "base/script_error.h"

namespace fanfold::net {
namespace {

template <class Kind>
std::exception_ptr make_error(const std::string& message, const std::string& summary) {
  if (summary.empty()) return std::make_exception_ptr(Kind(message));
  return std::make_exception_ptr(LocatedError<Kind>(message, summary));
}

}  // namespace

Failure Failure::of(const std::exception_ptr& error, Rank rank) {
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    return {Kind::job, rank, "not enough memory"};
  } catch (const std::exception& thrown) {
    Kind kind = Kind::job;
    if (dynamic_cast<const InputError*>(&thrown) != nullptr) kind = Kind::input;
    if (dynamic_cast<const InternalError*>(&thrown) != nullptr) kind = Kind::internal;
    if (dynamic_cast<const Cancelled*>(&thrown) != nullptr) kind = Kind::cancelled;
    const auto* located = dynamic_cast<const Located*>(&thrown);
    return {kind, rank, thrown.what(), located != nullptr ? located->summary() : ""};
  } catch (...) {
    return {Kind::job, rank, "the job was broken off"};
  }
}

Failure Failure::of_loss(Rank rank, const std::string& cause) {
  return {Kind::loss, rank, text("rank {} was lost: {}", rank, cause)};
}

Failure Failure::read(WireReader& reader) {
  Failure failure{reader.get<Kind>(), reader.get<Rank>(), std::string(reader.get_text()),
                  std::string(reader.get_text())};
  reader.require(failure.kind <= Kind::cancelled && failure.rank >= 0);
  return failure;
}

void Failure::write(WireWriter& writer) const { writer.put(kind).put(rank).put_text(message).put_text(summary); }

std::exception_ptr Failure::as_error() const {
  const std::string whole = message + (names_rank() ? text("\n  on rank {}", rank) : "");
  if (kind == Kind::input) return make_error<InputError>(whole, summary);
  if (kind == Kind::internal) return make_error<InternalError>(whole, summary);
  if (kind == Kind::cancelled) return std::make_exception_ptr(Cancelled(whole));
  return make_error<JobError>(whole, summary);
}

}  // namespace fanfold::net
