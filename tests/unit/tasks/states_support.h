#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>
#include <string>

#include "base/error.h"
#include "base/function_ref.h"
#include "tasks/states/store.h"

namespace fanfold::tasks {

class StateFolderTest : public testing::Test {
 protected:
  StateFolderTest() { EXPECT_NE(mkdtemp(folder.data()), nullptr); }
  ~StateFolderTest() override { std::filesystem::remove_all(folder); }

 public:
  std::string folder = testing::TempDir() + "fanfold-states-XXXXXX";
};

// They differ with the id and with the place, so that no mix-up of states or pieces goes unseen.
inline net::Buffer bytes_for(StateId id, std::size_t bytes) {
  std::minstd_rand random((id.cycle * 100'000) + id.batch + 1);
  net::Buffer state(bytes);
  for (char& byte : state) byte = static_cast<char>(random() >> 8U);
  return state;
}

inline testing::AssertionResult fails_with(std::string_view part, FunctionRef<void()> work) {
  try {
    work();
  } catch (const JobError& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it failed with: " << error.what();
  }
  return testing::AssertionFailure() << "it did not fail";
}

}  // namespace fanfold::tasks
