#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "dml/workspace.h"
#include "fanfold/error.h"

namespace fanfold::dml {

inline ir::Program compile(std::string script) {
  return Workspace({}, {}).compile_script({"main.dml", std::move(script)});
}

// Whether `attempt` throws an InputError whose message holds `part`.
inline testing::AssertionResult fails_with(FunctionRef<void()> attempt, std::string_view part) {
  try {
    attempt();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the error was: " << error.what();
  }
  return testing::AssertionFailure() << "there was no error";
}

inline testing::AssertionResult is_rejected(const std::string& script, std::string_view part) {
  return fails_with([&] { compile(script); }, part);
}

}  // namespace fanfold::dml
