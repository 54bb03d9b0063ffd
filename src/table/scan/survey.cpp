#include "table/scan/survey.h"

#include <arrow/type.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "table/scan/common_type.h"

namespace fanfold::table {
namespace {

Holding locate_columns(const DatasetFile& file, std::span<const ColumnRequest> columns) {
  constexpr int kRepeated = -1;
  std::unordered_map<std::string_view, int> indexes;
  for (int index = 0; const std::string& name : *file.column_names) {
    if (const auto [entry, is_new] = indexes.emplace(name, index++); !is_new) entry->second = kRepeated;
  }
  Holding holding{file.name};
  for (const auto& [name, reading] : columns) {
    const auto found = indexes.find(name);
    holding.positions.push_back(found == indexes.end() ? Holding::kAbsent : static_cast<int>(holding.columns.size()));
    if (found == indexes.end()) continue;
    if (found->second == kRepeated) fail<InputError>("{} has more than one column named `{}`", file.name, name);
    holding.columns.push_back({name, found->second, reading});
  }
  return holding;
}

bool are_alike(const Holding& left, const Holding& right) {
  const auto same_type = [](const ColumnType& one, const ColumnType& other) {
    return one.inference == other.inference && one.evidence.empty() == other.evidence.empty() &&
           one.field->Equals(*other.field, /*check_metadata=*/true);
  };
  return left.positions == right.positions &&
         std::ranges::equal(left.columns, right.columns, {}, &Source::Column::index, &Source::Column::index) &&
         std::ranges::equal(left.types, right.types, same_type);
}

bool is_unsettled(const ColumnType& type) { return type.inference && type.inference->unsettled; }

class Surveyor {
 public:
  Surveyor(std::span<const DatasetFile> files, std::span<const ColumnRequest> columns, const Warn& warn, Crew* crew)
      : files_(files), columns_(columns), warn_(warn), crew_(crew), result_{std::vector<SurveyedFile>(files.size())} {}

  DatasetSurvey run() && {
    std::vector<std::size_t> chosen(files_.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    survey(chosen);

    shown_.resize(columns_.size());
    for (const SurveyedFile& file : result_.files) note_spellings(*file.holding);
    std::erase_if(chosen,
                  [&](std::size_t at) { return std::ranges::none_of(result_.files[at].holding->types, is_unsettled); });
    recent_.clear();
    survey(chosen);

    std::unordered_set<Holding*> seen;
    for (const SurveyedFile& file : result_.files) {
      if (seen.insert(file.holding.get()).second) result_.holdings.push_back(file.holding.get());
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Holding holding_of(std::size_t file) const {
    Holding holding = locate_columns(files_[file], columns_);
    for (std::size_t column = 0; column < shown_.size(); ++column) {
      const int position = holding.positions[column];
      if (position != Holding::kAbsent) holding.columns[position].shown_elsewhere = shown_[column];
    }
    return holding;
  }

  // This rank's part in reading the files. What is bad is left undone, so that every rank meets the same fault first.
  [[nodiscard]] std::string survey_share(std::span<const std::size_t> chosen) const {
    std::vector<std::int64_t> costs;
    std::vector<std::size_t> starts{0};
    for (const std::size_t file : chosen) {
      std::ranges::copy(files_[file].source->survey_costs(), std::back_inserter(costs));
      starts.push_back(costs.size());
    }
    const std::size_t own_first = first_of_share(costs, crew_->rank(), crew_->ranks());
    const std::size_t own_end = first_of_share(costs, crew_->rank() + 1, crew_->ranks());
    WireWriter findings;
    std::mutex mutex;
    try {
      parallel_for_in_order(std::ssize(chosen), [&](std::int64_t at) {
        const std::size_t first = std::max(own_first, starts[at]);
        const std::size_t end = std::min(own_end, starts[at + 1]);
        const DatasetFile& file = files_[chosen[at]];
        if (file.holder ? file.holder != crew_->rank() : first >= end) return;
        const std::string found =
            file.source->survey_some(holding_of(chosen[at]).columns, first - starts[at], end - first, *crew_);
        const std::scoped_lock lock(mutex);
        findings.put(chosen[at]).put_text(found);
      });
    } catch (const InputError&) {
      return std::string(findings.bytes());
    }
    return std::string(findings.bytes());
  }

  // A wave at a time, so that few files' own results exist at once.
  void survey(std::span<const std::size_t> chosen) {
    const std::vector<std::string> messages =
        crew_ != nullptr ? crew_->all_gather(survey_share(chosen)) : std::vector<std::string>();
    std::vector<std::vector<WireReader>> told(files_.size());
    for (int from = 0; from < std::ssize(messages); ++from) {
      for (WireReader reader(messages[from], from); reader.left() > 0;) {
        const auto file = reader.get<std::size_t>();
        reader.require(file < told.size());
        told[file].emplace_back(reader.get_text(), from);
      }
    }

    const std::size_t wave_size = std::size_t{8} * thread_count();
    for (std::size_t first = 0; first < chosen.size(); first += wave_size) {
      const auto wave = chosen.subspan(first, std::min(wave_size, chosen.size() - first));
      std::vector<Holding> holdings(wave.size());
      std::vector<Source::Survey> surveys(wave.size());
      parallel_for_in_order(std::ssize(wave), [&](std::int64_t at) {
        holdings[at] = holding_of(wave[at]);
        surveys[at] = files_[wave[at]].source->finish_survey(holdings[at].columns, told[wave[at]]);
      });
      for (std::size_t at = 0; at < wave.size(); ++at) keep(wave[at], std::move(holdings[at]), std::move(surveys[at]));
    }
  }

  void keep(std::size_t file, Holding holding, Source::Survey survey) {
    constexpr std::size_t kMostRecent = 32;
    std::ranges::for_each(survey.warnings, warn_);
    result_.metadata = common_metadata(survey.metadata, file == 0 ? survey.metadata : result_.metadata);
    holding.types = std::move(survey.types);
    auto alike = std::ranges::find_if(recent_, [&](const auto& earlier) { return are_alike(*earlier, holding); });
    if (alike == recent_.end()) {
      if (recent_.size() == kMostRecent) recent_.erase(recent_.begin());
      alike = recent_.insert(recent_.end(), std::make_shared<Holding>(std::move(holding)));
    }
    result_.files[file] = {*alike, std::move(survey.pieces)};
  }

  void note_spellings(const Holding& holding) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const int position = holding.positions[column];
      if (position != Holding::kAbsent) shown_[column] |= holding.types[position].inference.value_or(Inference{}).shown;
    }
  }

  std::span<const DatasetFile> files_;
  std::span<const ColumnRequest> columns_;
  const Warn& warn_;
  Crew* crew_;
  DatasetSurvey result_;
  std::vector<std::shared_ptr<Holding>> recent_;
  std::vector<csv::Spellings> shown_;  // by column, once every file has had its first survey
};

}  // namespace

DatasetSurvey survey_files(std::span<const DatasetFile> files, std::span<const ColumnRequest> columns, const Warn& warn,
                           Crew* crew) {
  return Surveyor(files, columns, warn, crew).run();
}

}  // namespace fanfold::table
