#include "runtime/task_partitioner.h"

#include <gtest/gtest.h>

#include <vector>

namespace fanfold::runtime {
namespace {

using Tasks = TaskPartitioner::Tasks;
using Sizes = std::vector<std::int64_t>;

Sizes task_sizes(Tasks kind, std::int64_t size, std::int64_t iterations, std::int64_t workers) {
  TaskPartitioner partitioner(kind, size, {0, iterations}, workers);
  Sizes sizes;
  std::int64_t end = 0;
  while (const std::optional<Task> task = partitioner.next()) {
    EXPECT_EQ(task->begin, end);
    end = task->end;
    sizes.push_back(task->end - task->begin);
  }
  return sizes;
}

TEST(TaskPartitioner, CutsEqualTasks) {
  EXPECT_EQ(task_sizes(Tasks::naive, 5, 3, 2), (Sizes{1, 1, 1}));
  EXPECT_EQ(task_sizes(Tasks::fixed, 4, 10, 2), (Sizes{4, 4, 2}));
  EXPECT_EQ(task_sizes(Tasks::even, 1, 10, 4), (Sizes{3, 3, 2, 2}));
  EXPECT_EQ(task_sizes(Tasks::even, 1, 2, 4), (Sizes{1, 1}));
}

TEST(TaskPartitioner, FactoringHalvesWhatIsLeftInEachWave) {
  EXPECT_EQ(task_sizes(Tasks::factoring, 1, 40, 2), (Sizes{10, 10, 5, 5, 3, 3, 1, 1, 1, 1}));
  EXPECT_EQ(task_sizes(Tasks::factoring_at_least, 4, 40, 2), (Sizes{10, 10, 5, 5, 4, 4, 2}));
  EXPECT_EQ(task_sizes(Tasks::factoring_at_most, 8, 40, 2), (Sizes{8, 8, 6, 6, 3, 3, 2, 2, 1, 1}));
}

}  // namespace
}  // namespace fanfold::runtime
