#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dml/compile.h"
#include "fanfold/apply.h"
#include "jobs/apply/factor.h"
#include "jobs/common/column_selection.h"

namespace fanfold::jobs {

struct SideTable;

struct BoundColumn {
  std::string name;
  std::optional<std::size_t> factor;
};

// A parameter that gets some columns of a group's rows.
struct BoundMatrix {
  std::string parameter;
  ColumnSelection selection;
  std::optional<std::size_t> side;  // the table of --with, if it is not the input
  std::vector<BoundColumn> columns;
  std::size_t first_word = 0;  // among the values of its table's records
  bool has_factors = false;
};

// A parameter that gets a cell of a model's row.
struct StoredArgument {
  std::string parameter;
  std::size_t side;
  bool is_matrix;
  std::vector<std::string> terms;  // of its rows, if the model file names them
};

// A model file whose `state` the function carries on, from the first of the future times that were stored with it.
struct Continuation {
  StoredArgument times;
  bool takes_rows = false;  // whether the input's rows move the state on
};

// What a row of coefficients stands for.
struct Term {
  std::string name;
  bool is_intercept = false;
  std::optional<std::size_t> factor;
  std::size_t level = 0;
};

// Throws InputError.
dml::ExportedFunction find_function(const ApplyOptions& options);

// A function with its parameters bound. The constructor checks what it can without the tables, and bind_to_tables
// settles the rest.
class Call {
 public:
  // Throws InputError.
  explicit Call(const ApplyOptions& options);

  [[nodiscard]] const dml::Signature& signature() const { return function_.signature(); }
  [[nodiscard]] dml::Workspace& workspace() const { return function_.workspace(); }
  [[nodiscard]] ir::Program compile() const { return function_.compile_call(bindings_); }

  [[nodiscard]] const std::vector<BoundMatrix>& matrices() const { return matrices_; }
  [[nodiscard]] const std::vector<StoredArgument>& stored() const { return stored_; }
  [[nodiscard]] const std::vector<Factor>& factors() const { return factors_; }
  [[nodiscard]] const std::optional<Continuation>& continuation() const { return continuation_; }
  // Where the compiled program takes one of the first two.
  [[nodiscard]] std::size_t argument_position(const std::string& parameter) const;
  // With all indicators.
  [[nodiscard]] Index width_of(const BoundMatrix& matrix) const;
  // What a scalar input was given, or else its default if that is a literal.
  [[nodiscard]] std::optional<Value> scalar(std::size_t input) const;

  // The outputs that go into the result, in its order: those of --per-row or --long, or else all.
  [[nodiscard]] const std::vector<std::size_t>& kept_outputs() const { return kept_outputs_; }
  [[nodiscard]] bool declares(std::size_t output, dml::RowMeaning::Of rows) const {
    return signature().outputs[output].rows.of == rows;
  }
  // What an output's rows are, if it declares them to be terms and the arguments settle which those are.
  [[nodiscard]] std::optional<std::vector<Term>> terms(std::size_t output) const;
  [[nodiscard]] std::optional<std::vector<std::string>> term_names(std::size_t output) const;

 private:
  friend class Binder;

  // The model file that the function carries on under --time, once the parameters are bound.
  void find_continuation(std::span<const SideTable> sides);
  [[nodiscard]] std::size_t input_named(const std::string& parameter) const;
  void bind_arguments(const std::vector<ApplyOptions::Argument>& arguments);
  void bind_literal(std::size_t input, const std::string& literal, const std::string& asker);
  void require_all_bound(const std::string& hint) const;
  void choose_outputs(const ApplyOptions& options);
  void add_terms(const BoundMatrix& matrix, std::vector<Term>& terms) const;

  dml::ExportedFunction function_;
  std::vector<std::optional<dml::Binding>> bindings_;
  std::vector<BoundMatrix> matrices_;
  std::vector<StoredArgument> stored_;
  std::vector<Factor> factors_;
  std::optional<Continuation> continuation_;
  std::vector<std::size_t> kept_outputs_;
};

}  // namespace fanfold::jobs
