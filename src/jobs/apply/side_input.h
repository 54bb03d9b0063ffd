#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/apply/model_rows.h"
#include "jobs/apply/value_columns.h"
#include "shuffle/shuffler.h"
#include "table/keys/alignment.h"
#include "table/keys/codec.h"

namespace fanfold::jobs {

// A table of --with on its way into the input's shuffle. Its records have the input's layout, with nothing in the head
// but the tag. The tail is a model, or else a row's values and then its order key.
class SideInput {
 public:
  // `keys` and `order` are the input's; `is_time` says that the one order column is --time. Throws InputError.
  SideInput(const Call& call, const SideTable& table, std::size_t side, const arrow::FieldVector& keys,
            const arrow::FieldVector& order, bool is_time);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const table::Scan& scan() const { return scan_; }
  [[nodiscard]] bool holds_models() const { return models_.has_value(); }
  // Whether it has the columns that order the input's groups.
  [[nodiscard]] bool is_ordered() const { return !order_names_.empty(); }
  [[nodiscard]] std::string_view order_in(std::string_view tail) const {
    return tail.substr(values_.size() * sizeof(double));
  }
  // Whether a tail from another rank has all that is read from it.
  [[nodiscard]] bool is_whole(std::string_view tail) const;

  void insert(std::int64_t first_label, const arrow::ArrayVector& columns, shuffle::Shuffler& shuffler) const;

 private:
  [[nodiscard]] table::Scan scan_needed_columns(const SideTable& table) const;
  [[nodiscard]] arrow::FieldVector align(std::size_t first, const arrow::FieldVector& fields);
  void pack_rows(const arrow::ArrayVector& columns, std::string& bytes, std::vector<std::size_t>& ends) const;

  std::string path_;
  std::size_t side_;
  std::optional<ModelRows> models_;
  ValueColumns values_;
  std::vector<std::string> order_names_;
  table::Scan scan_;                             // the keys, then the order columns, then the rest
  std::vector<table::KeyAlignment> alignments_;  // of the keys, and then of the time if it has one
  table::KeyCodec key_codec_;
  table::KeyCodec order_codec_;
};

}  // namespace fanfold::jobs
