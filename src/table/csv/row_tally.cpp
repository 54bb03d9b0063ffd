#include "table/csv/row_tally.h"

#include <algorithm>

#include "base/counted.h"
#include "base/error.h"

namespace fanfold::table::csv {
namespace {

template <class Profile>
auto samples_of(Profile& profile) {
  std::vector samples{&profile.respelled,   &profile.rounded,   &profile.grouped,   &profile.decimal_comma,
                      &profile.dotted_quad, &profile.ambiguous, &profile.short_year};
  for (auto& sample : profile.first_of_kind) samples.push_back(&sample);
  for (auto& sample : profile.first_misfit) samples.push_back(&sample);
  return samples;
}

bool get_flag(WireReader& reader) { return reader.get<char>() != 0; }

}  // namespace

void RowTally::write(WireWriter& writer) const {
  writer.put(empty_records).put(repeated_headers).put(first_repeat).put(last_line).put(ends_in_totals);
  for (const ColumnProfile& profile : profiles) {
    writer.put(profile.kinds).put(profile.fits).put(profile.code_length);
    writer.put(profile.has_nanoseconds).put(profile.all_dates_are_dotted);
    for (const Sample* sample : samples_of(profile)) {
      writer.put(static_cast<bool>(*sample));
      if (*sample) writer.put(sample->line).put_text(sample->cell);
    }
  }
}

RowTally RowTally::read(WireReader& reader, std::size_t columns) {
  const auto number = [&] { return reader.get<std::int64_t>(); };
  RowTally tally{std::vector<ColumnProfile>(columns), number(), number(), number(), number(), get_flag(reader)};
  for (const std::int64_t count : {tally.empty_records, tally.repeated_headers}) reader.require(count >> 40 == 0);
  for (ColumnProfile& profile : tally.profiles) {
    profile.kinds = reader.get<unsigned>();
    profile.fits = reader.get<Spellings>();
    profile.code_length = reader.get<std::size_t>();
    profile.has_nanoseconds = get_flag(reader);
    profile.all_dates_are_dotted = get_flag(reader);
    reader.require(profile.kinds >> ColumnProfile::kKinds == 0);
    for (Sample* sample : samples_of(profile)) {
      if (get_flag(reader)) *sample = {number(), std::string(reader.get_text())};
    }
  }
  return tally;
}

void RowTally::merge(const RowTally& other) {
  for (std::size_t at = 0; at < profiles.size(); ++at) profiles[at].merge(other.profiles[at]);
  empty_records += other.empty_records;
  repeated_headers += other.repeated_headers;
  first_repeat = std::min(first_repeat, other.first_repeat);
  if (other.last_line > last_line) ends_in_totals = other.ends_in_totals;
  last_line = std::max(last_line, other.last_line);
}

std::vector<std::string> RowTally::warnings(const std::string& file, bool header_could_be_data) const {
  std::vector<std::string> found;
  if (repeated_headers > 0) {
    found.push_back(text("{} repeats the header, {}{}", line_of(first_repeat, file),
                         header_could_be_data ? "but is read like any other row" : "and is skipped",
                         repeated_headers > 1 ? text(" ({} lines in all)", repeated_headers) : ""));
  }
  if (ends_in_totals) {
    found.push_back(line_of(last_line, file) + " looks like a row of totals, but is read like any other");
  }
  // Spreadsheets leave such rows as filler, but other writers mean a row of nulls.
  if (empty_records > 0) {
    found.push_back(text("skipped {} of only empty fields in {}; a row with NA in it is kept",
                         counted(empty_records, "row"), file));
  }
  return found;
}

}  // namespace fanfold::table::csv
