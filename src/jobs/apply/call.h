#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dml/compile.h"
#include "fanfold/apply.h"
#include "table/scan/dataset.h"

namespace fanfold::jobs {

// A function with its parameters bound to columns and literals, checked as far as it can be without the table.
class Call {
 public:
  struct BoundMatrix {
    std::string parameter;
    std::vector<std::string> columns;
  };

  // Throws InputError.
  explicit Call(const ApplyOptions& options);
  // Gives the bound columns the letter case that the table has. Throws InputError for one that it lacks.
  void respell_columns(const table::Dataset& dataset);

  [[nodiscard]] const dml::Signature& signature() const { return function_.signature(); }
  [[nodiscard]] dml::Workspace& workspace() const { return function_.workspace(); }
  [[nodiscard]] ir::Program compile() const { return function_.compile_call(bindings_); }

  // In the order in which the compiled program takes them.
  [[nodiscard]] const std::vector<BoundMatrix>& matrices() const { return matrices_; }
  // What a scalar input was given, or else its default if that is a literal.
  [[nodiscard]] std::optional<Value> scalar(std::size_t input) const;

  // The outputs that go into the result, in its order: those of --per-row, or else all.
  [[nodiscard]] const std::vector<std::size_t>& kept_outputs() const { return kept_outputs_; }
  // The names of an output's rows, if it declares them to be terms and the arguments settle which those are.
  [[nodiscard]] std::optional<std::vector<std::string>> terms(std::size_t output) const;

 private:
  void bind_arguments(const std::vector<ApplyOptions::Argument>& arguments);
  void choose_outputs(const std::vector<std::string>& per_row);

  dml::ExportedFunction function_;
  std::vector<std::optional<dml::Binding>> bindings_;
  std::vector<BoundMatrix> matrices_;
  std::vector<std::size_t> kept_outputs_;
};

}  // namespace fanfold::jobs
