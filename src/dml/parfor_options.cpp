#include "dml/parfor_options.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "matrix/convert.h"

namespace fanfold::dml {

void set_parfor_option(ir::Parfor& parfor, std::string_view name, const Value& value) {
  using Tasks = ir::Parfor::Tasks;
  static const std::map<std::string, Tasks> partitioners = {{"FIXED", Tasks::fixed},
                                                            {"NAIVE", Tasks::naive},
                                                            {"STATIC", Tasks::even},
                                                            {"FACTORING", Tasks::factoring},
                                                            {"FACTORING_CMIN", Tasks::factoring_at_least},
                                                            {"FACTORING_CMAX", Tasks::factoring_at_most}};
  if (value.is_number()) {
    const std::int64_t number = truncate(value.number());
    if (name == "check") parfor.check = number != 0;
    if (name == "par" && number > 0) parfor.workers = number;
    if (name == "tasksize" && number > 0) {
      parfor.task_size = number;
      if (parfor.tasks == Tasks::automatic) parfor.tasks = Tasks::fixed;
    }
  } else if (value.is(Kind::string)) {
    std::string word = value.string();
    std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::toupper(letter); });
    if (name == "taskpartitioner" && partitioners.contains(word)) parfor.tasks = partitioners.at(word);
    if (name == "datapartitioner") parfor.partitions_data = word != "NONE";
  }
}

}  // namespace fanfold::dml
