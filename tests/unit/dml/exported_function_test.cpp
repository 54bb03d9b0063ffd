#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "dml/bundled.h"
#include "support.h"

namespace fanfold::dml {
namespace {

constexpr std::string_view kFit = R"(fit = function(Matrix[Double] X, Matrix[Double] Z, Boolean icpt = TRUE,
    Double reg = -0.5, Integer n = nrow(X)) return (Matrix[Double] B, Matrix[Double] fitted, Matrix[Double] next, Double loss) {
  B = X; fitted = Z; next = X; loss = reg * n
}
)";

class Exported : public testing::Test {
 protected:
  ~Exported() override { std::filesystem::remove(path_); }

  ExportedFunction find(const std::string& script, const std::string& suffix = "") {
    std::ofstream(path_, std::ios::binary) << script;
    return ExportedFunction::find(path_ + suffix);
  }
  Signature fit_under(const std::string& comment) { return find(comment + std::string(kFit)).signature(); }

  std::string path_ = testing::TempDir() + "exported-" + std::to_string(getpid()) + ".dml";
};

TEST_F(Exported, TellsItsParametersAndTheirDefaults) {
  const Signature signature = fit_under("");
  ASSERT_EQ(signature.inputs.size(), 5);
  EXPECT_EQ(signature.name, "fit");
  EXPECT_EQ(signature.inputs[0].type, Type::matrix);
  EXPECT_FALSE(signature.inputs[0].has_default);
  EXPECT_TRUE(signature.inputs[2].literal_default.value().boolean());
  EXPECT_EQ(signature.inputs[3].literal_default.value().real(), -0.5);
  EXPECT_TRUE(signature.inputs[4].has_default);
  EXPECT_FALSE(signature.inputs[4].literal_default);
  EXPECT_EQ(signature.outputs.at(3).type, Type::real);
}

TEST_F(Exported, ReadsWhatRowsMean) {
  const Signature signature = fit_under(
      "#' Fits a line; write to a@b.\r\n#' @param X the features\r\n#' @return B the weights\r\n"
      "  #'@rows B : intercept( icpt ),terms(Z), terms(X)  \r\n# an aside\r\n"
      "#' @rows fitted: input\r\n#' @rows next: future\r\n");
  const RowMeaning& weights = signature.outputs[0].rows;
  EXPECT_EQ(weights.of, RowMeaning::Of::terms);
  std::string order;
  for (const RowMeaning::Terms& terms : weights.terms) order += (terms.is_intercept ? "+" : " ") + terms.parameter;
  EXPECT_EQ(order, "+icpt Z X");
  EXPECT_EQ(signature.outputs[1].rows.of, RowMeaning::Of::input_rows);
  EXPECT_EQ(signature.outputs[2].rows.of, RowMeaning::Of::future_steps);
  EXPECT_EQ(signature.outputs[3].rows.of, RowMeaning::Of::undeclared);

  const RowMeaning::Terms always = fit_under("#' @rows B: intercept\n").outputs[0].rows.terms.at(0);
  EXPECT_TRUE(always.is_intercept && always.parameter.empty());
}

TEST_F(Exported, IgnoresCommentsThatAreNotDirectlyAbove) {
  for (const char* comment : {"#' @rows B: input\n\n", "# @rows B: input\n", "x = 1 #' @rows B: input\n",
                              "#' @rows B: input\nx = 1\n", "/*\n#' @rows B: input\n*/\n"}) {
    EXPECT_EQ(fit_under(comment).outputs[0].rows.of, RowMeaning::Of::undeclared) << comment;
  }
}

TEST_F(Exported, LocatesMistakesInTheComment) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"@row B: input", ":1:5: error: `row` is not a tag"},
      {"@param regg the penalty", "did you mean `reg`?"},
      {"@return X", "the results are `B`, `fitted`, `next` and `loss`"},
      {"@rows fited: input", "did you mean `fitted`?"},
      {"@rows loss: input", "`loss` is not a matrix, so it has no rows"},
      {"@rows B terms(X)", ":1:12: error: expected `:`"},
      {"@rows B:", "expected a meaning for rows"},
      {"@rows B: term(X)", "did you mean `terms`?"},
      {"@rows B: terms", "expected `(`"},
      {"@rows B: terms(X, Z)", "expected `)`"},
      {"@rows B: terms(x)", "did you mean `X`?"},
      {"@rows B: terms(reg)", "`reg` is not a matrix, so it has no terms"},
      {"@rows B: intercept(X)", "`X` is not a boolean or a number"},
      {"@rows B: terms(X), terms(X)", ":1:23: error: these rows are listed twice"},
      {"@rows B: terms(X), input", "`input` cannot be combined with other rows"},
      {"@rows B: future, intercept", "`future` cannot be combined with other rows"},
      {"@rows B: terms(X) intercept", "expected `,` or the end of the line"},
      {"@rows B: input\n#' @rows B: input", ":2:10: error: the rows of `B` are declared twice"},
  };
  for (const auto& [tag, message] : mistakes)
    EXPECT_TRUE(fails_with([&] { fit_under("#' " + tag + "\n"); }, message)) << tag;
  EXPECT_NO_THROW(compile("#' @export\n" + std::string(kFit)));
}

TEST_F(Exported, TakesTheMatricesAndReturnsEveryResult) {
  const ir::Program program = find(std::string(kFit)).compile_call({Columns{3}, Columns{1}, {}, Value(2.0), {}});
  const ir::Function& entry = program.functions[program.entry];
  EXPECT_EQ(program.entry_columns, (std::vector<Index>{3, 1}));
  EXPECT_EQ(entry.parameters.size(), 2);
  EXPECT_EQ(entry.results.size(), 4);
  const auto& call = std::get<ir::Instruction>(entry.body.back().is);
  EXPECT_EQ(program.functions[call.callee].name, "fit");
  EXPECT_EQ(call.inputs.size(), 5);
  EXPECT_EQ(call.site.span.file, nullptr);
}

TEST_F(Exported, NeedsEveryArgumentWithoutADefault) {
  const ExportedFunction fit = find(std::string(kFit));
  EXPECT_TRUE(fails_with([&] { (void)fit.compile_call({Columns{3}, {}, {}, {}, {}}); }, "needs an argument for `Z`"));
}

TEST_F(Exported, IsChosenByName) {
  const std::string two = "print($unset)\nfirst = function() {}\nsecond = function() {}";
  EXPECT_EQ(find(two, ":second").signature().name, "second");
  EXPECT_TRUE(fails_with([&] { find(two); }, "defines `first` and `second`: choose one"));
  EXPECT_TRUE(fails_with([&] { find(two, ":secnod"); }, "has no function `secnod`; did you mean `second`?"));
  EXPECT_TRUE(fails_with([&] { find("x = 1"); }, "defines no function"));
  EXPECT_TRUE(fails_with([&] { find(two + "\nthird = function() { print(z) }", ":first"); }, "`z` is not defined"));
  EXPECT_TRUE(fails_with([] { ExportedFunction::find("absent.dml:fit"); }, "`absent.dml`: there is no such file"));
  EXPECT_TRUE(fails_with([] { ExportedFunction::find("logistc"); }, "did you mean `logistic`?"));
}

TEST(Library, HoldsOnlyFunctionsThatCompile) {
  ASSERT_FALSE(bundled_files().empty());
  std::string helpers;
  for (const BundledFile& file : helper_files()) helpers += file.text;
  for (const BundledFile& file : bundled_files()) {
    EXPECT_EQ(ExportedFunction::find(std::string(file.name)).signature().name, file.name);
    EXPECT_NO_THROW(compile(std::string(file.text) + helpers)) << file.name;
  }
}

}  // namespace
}  // namespace fanfold::dml
