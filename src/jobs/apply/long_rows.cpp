#include "jobs/apply/long_rows.h"

#include "base/counted.h"
#include "base/error.h"
#include "jobs/apply/group_fault.h"

namespace fanfold::jobs {
namespace {

using Of = dml::RowMeaning::Of;

// Memory does not bound the rows of a matrix that has no columns.
constexpr Index kMostRows = 2'000'000'000;

std::string meaning_of(const Call& call, std::size_t output) {
  if (const auto terms = call.term_names(output)) return "the terms " + table::list_of(*terms);
  if (call.declares(output, Of::terms)) return "terms";
  return call.declares(output, Of::future_steps) ? "future steps" : "the input's rows";
}

}  // namespace

LongRows::LongRows(const Call& call, bool has_time) {
  const auto& outputs = call.signature().outputs;
  std::optional<std::size_t> declared;
  for (const std::size_t output : call.kept_outputs()) {
    if (call.declares(output, Of::undeclared)) {
      if (outputs[output].type == Type::matrix || outputs[output].type == Type::any) label = Label::index;
    } else if (!declared) {
      declared = output;
    } else if (!call.declares(output, outputs[*declared].rows.of) ||
               call.term_names(output) != call.term_names(*declared)) {
      fail<InputError>("--long: the rows of `{}` are {}, but those of `{}` are {}", outputs[*declared].name,
                       meaning_of(call, *declared), outputs[output].name, meaning_of(call, output));
    }
  }
  if (!declared || label == Label::index) return;
  label = Label::index;
  if (call.declares(*declared, Of::future_steps)) label = has_time ? Label::time : Label::step;
  if (auto names = call.term_names(*declared)) {
    label = Label::term;
    terms = std::move(*names);
  }
}

Index LongRows::count(const KeptValues& values, const dml::Signature& signature) const {
  std::optional<std::size_t> first;
  const auto rows_of = [&](std::size_t output) { return values.values[output].matrix().rows(); };
  for (const std::size_t output : values.kept) {
    if (!values.values[output].is(Kind::matrix)) continue;
    const std::string& name = signature.outputs[output].name;
    if (label == Label::term && rows_of(output) != std::ssize(terms)) {
      fail<GroupFault>("--long: the rows of `{}` are declared to be {}, but it has {}", name,
                       counted(std::ssize(terms), "term"), counted(rows_of(output), "row"));
    }
    if (rows_of(output) > kMostRows) fail<GroupFault>("--long: `{}` has more than {}", name, counted(kMostRows, "row"));
    if (!first) first = output;
    if (rows_of(output) != rows_of(*first)) {
      fail<GroupFault>("--long: `{}` has {}, but `{}` has {}", signature.outputs[*first].name,
                       counted(rows_of(*first), "row"), name, counted(rows_of(output), "row"));
    }
  }
  if (first) return rows_of(*first);
  return label == Label::term ? std::ssize(terms) : 1;
}

}  // namespace fanfold::jobs
