#pragma once

#include <string>
#include <vector>

#include "sample.h"
#include "shuffle/record.h"

// What the device should give, worked out from the cells a row at a time. It shares no code with the kernels but the
// hash functions, which are also checked against published values.
namespace fanfold::gpu_check {

struct Row {
  std::uint32_t partition;
  std::string key;
  std::string order;
  std::string record;
};

RecordLayout layout_of(const Batch& batch);
std::vector<Row> rows_of(const Sample& sample);
// Of the partitions from `first` to `end`.
std::string chunk_of(const std::vector<Row>& rows, std::uint32_t first, std::uint32_t end);
std::string sorted_records(std::vector<Row> rows, SortKey::Field field);

}  // namespace fanfold::gpu_check
