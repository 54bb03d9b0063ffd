#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <span>

#include "ir/evaluate.h"
#include "ir/passes.h"
#include "ir/walk.h"

namespace fanfold::ir {
namespace {

// Bounds the time to plan a region and to compile its kernels.
constexpr std::size_t kLargestRegion = 128;

bool has_form(const Instruction& instruction, Form form) {
  return instruction.action == Instruction::Action::apply && instruction.op->form == form;
}

// X[, 2] or X[, 2:4]
bool takes_fixed_columns(const Instruction& index) {
  const auto& operands = index.inputs;
  return std::ranges::all_of(std::span(operands).subspan(1), &Operand::is_constant) &&
         operands[1].constant.is(Kind::none) && operands[3].constant.is(Kind::integer) &&
         (operands[4].constant.is(Kind::integer) || operands[4].constant.is(Kind::none));
}

bool is_matrix_algebra(const Instruction& instruction) {
  if (instruction.action != Instruction::Action::apply || instruction.outputs.size() != 1) return false;
  const auto& inputs = instruction.inputs;
  const auto is_steady_matrix = [](const Operand& input) {
    return input.facts.type == Type::matrix && input.facts.steady_cols;
  };
  switch (instruction.op->form) {
    case Form::cell:
      return !std::ranges::all_of(inputs, [](const Operand& input) { return is_scalar(input.facts.type); }) &&
             std::ranges::none_of(inputs, [](const Operand& input) { return input.facts.type == Type::string; });
    case Form::reduce_all:
    case Form::reduce_rows:
    case Form::reduce_columns:
    case Form::product:
    case Form::transpose:
    case Form::diag:
    case Form::solve: return true;
    case Form::index: return is_steady_matrix(inputs[0]) && takes_fixed_columns(instruction);
    case Form::join_columns: return std::ranges::all_of(inputs, is_steady_matrix);
    default: return false;
  }
}

// Nothing moves across these. A function may print.
bool is_barrier(const Instruction& instruction) {
  return instruction.action != Instruction::Action::apply || instruction.op->effect == Effect::ordered;
}

// Draws keep their order, and an update in place stays behind the reads that would otherwise force it to copy.
bool keeps_its_place(const Instruction& instruction) {
  const Form form = instruction.op->form;
  return instruction.op->effect == Effect::random || form == Form::like_first || form == Form::any ||
         form == Form::list;
}

// Orders a stretch between barriers in stages: plain instructions in the even ones, and algebra in the odd ones.
class Stages {
 public:
  explicit Stages(std::span<const Instruction> stretch) : stretch_(stretch), stage_(stretch.size()) {
    for (std::size_t i = 0; i < stretch.size(); ++i) place_early(i);
    delay_intermediates();
  }

  // Positions in the stretch, stage by stage.
  [[nodiscard]] std::map<int, std::vector<std::size_t>> members() const {
    std::map<int, std::vector<std::size_t>> members;
    for (std::size_t i = 0; i < stage_.size(); ++i) members[stage_[i]].push_back(i);
    return members;
  }

  static bool is_algebra(int stage) { return stage % 2 == 1; }

 private:
  void place_early(std::size_t i) {
    const Instruction& instruction = stretch_[i];
    int earliest = 0;
    for (const Operand& input : instruction.inputs) {
      if (const auto from = producer_.find(input.variable); from != producer_.end()) {
        earliest = std::max(earliest, stage_[from->second]);
      }
    }
    // Inside a region, the size of an intermediate is known without storing it.
    const bool is_size = has_form(instruction, Form::row_count) || has_form(instruction, Form::column_count);
    if (is_matrix_algebra(instruction) || (is_size && is_algebra(earliest))) {
      stage_[i] = is_algebra(earliest) ? earliest : earliest + 1;
    } else {
      stage_[i] = is_algebra(earliest) ? earliest + 1 : earliest;
      if (keeps_its_place(instruction)) stage_[i] = std::max(stage_[i], last_plain_stage_);
      last_plain_stage_ = std::max(last_plain_stage_, stage_[i]);
    }
    for (const Variable output : instruction.outputs) producer_[output] = i;
  }

  // A large intermediate joins its first user, where it may never be stored. Reductions stay early, to share a pass.
  void delay_intermediates() {
    constexpr int kUnused = std::numeric_limits<int>::max();
    std::vector<int> first_use(stage_.size(), kUnused);
    for (std::size_t i = stage_.size(); i-- > 0;) {
      if (is_algebra(stage_[i]) && first_use[i] != kUnused && !reduces_rows(stretch_[i])) {
        stage_[i] = is_algebra(first_use[i]) ? first_use[i] : stage_[i];
      }
      for (const Operand& input : stretch_[i].inputs) {
        if (const auto from = producer_.find(input.variable); from != producer_.end()) {
          first_use[from->second] = std::min(first_use[from->second], stage_[i]);
        }
      }
    }
  }

  [[nodiscard]] bool reduces_rows(const Instruction& instruction) const {
    if (!has_form(instruction, Form::product)) {
      return has_form(instruction, Form::reduce_all) || has_form(instruction, Form::reduce_columns);
    }
    const auto left = producer_.find(instruction.inputs[0].variable);
    return left != producer_.end() && has_form(stretch_[left->second], Form::transpose);
  }

  std::span<const Instruction> stretch_;
  std::vector<int> stage_;
  std::map<Variable, std::size_t> producer_;
  int last_plain_stage_ = 0;
};

// A plain instruction, or the members of a region.
struct Group {
  bool is_region = false;
  std::vector<Instruction> members;
};

class RegionFormer {
 public:
  explicit RegionFormer(Function& function) : function_(function) {}

  std::vector<Instruction> rewrite(const std::vector<Instruction>& run) {
    for (auto begin = run.begin(); begin != run.end();) {
      const auto barrier = std::find_if(begin, run.end(), is_barrier);
      add_stretch({begin, barrier});
      if (barrier == run.end()) break;
      groups_.push_back({false, {*barrier}});
      begin = barrier + 1;
    }

    std::set<Variable> needed_outside;
    for (const Group& group : groups_) {
      for (const Operand& input : inputs_of(group)) needed_outside.insert(input.variable);
    }
    std::vector<Instruction> rewritten;
    for (Group& group : groups_) {
      rewritten.push_back(group.is_region ? make_region(group, needed_outside) : std::move(group.members[0]));
    }
    return rewritten;
  }

 private:
  void add_stretch(std::span<const Instruction> stretch) {
    for (const auto& [stage, members] : Stages(stretch).members()) {
      for (const std::size_t i : members) {
        if (!Stages::is_algebra(stage)) {
          groups_.push_back({false, {stretch[i]}});
          continue;
        }
        if (i == members.front() || groups_.back().members.size() >= kLargestRegion) groups_.push_back({true, {}});
        add_to_region(stretch[i]);
      }
    }
  }

  // A transpose or diag from an earlier region is repeated in this one, where a rewrite can make it vanish.
  void add_to_region(Instruction instruction) {
    const std::size_t region = groups_.size();
    for (Operand& input : instruction.inputs) {
      const auto view = views_.find(input.variable);
      if (view == views_.end()) continue;
      auto& [last_region, definition] = view->second;
      if (last_region != region) {
        last_region = region;
        definition.outputs[0] = function_.add_variable(function_.variables[input.variable]);
        groups_.back().members.push_back(definition);
      }
      input.variable = definition.outputs[0];
    }
    if (has_form(instruction, Form::transpose) || has_form(instruction, Form::diag)) {
      views_[instruction.outputs[0]] = {region, instruction};
    }
    groups_.back().members.push_back(std::move(instruction));
  }

  // The variables that a group reads and does not compute, each once.
  static std::vector<Operand> inputs_of(const Group& group) {
    std::vector<Operand> inputs;
    std::set<Variable> seen{kNoVariable};
    for (const Instruction& member : group.members) {
      for (const Operand& input : member.inputs) {
        if (seen.insert(input.variable).second) inputs.push_back(input);
      }
      seen.insert(member.outputs.begin(), member.outputs.end());
    }
    return inputs;
  }

  Instruction make_region(Group& group, const std::set<Variable>& needed_outside) const {
    auto region = std::make_shared<Region>();
    Instruction call{.action = Instruction::Action::region,
                     .region = region,
                     .inputs = inputs_of(group),
                     .site = group.members[0].site};
    std::map<Variable, Variable> local{{kNoVariable, kNoVariable}};
    const auto add_local = [&](Variable variable) {
      region->names.push_back(function_.display_name(variable));
      return local[variable] = static_cast<Variable>(region->names.size() - 1);
    };
    for (const Operand& input : call.inputs) {
      add_local(input.variable);
      region->inputs.push_back(input.facts);
    }
    for (Instruction& member : group.members) {
      for (Operand& input : member.inputs) input.variable = local.at(input.variable);
      const Variable output = member.outputs[0];
      member.outputs[0] = add_local(output);
      if (needed_outside.contains(output)) {
        call.outputs.push_back(output);
        region->outputs.push_back(member.outputs[0]);
      }
    }
    region->instructions = std::move(group.members);
    return call;
  }

  Function& function_;
  std::vector<Group> groups_;
  // For each transpose and diag: the last region that has it, and its definition there.
  std::map<Variable, std::pair<std::size_t, Instruction>> views_;
};

}  // namespace

void form_regions(Function& function) {
  for_each_body(function.body, [&](Body& body) {
    rewrite_runs(body, [&](const std::vector<Instruction>& run) { return RegionFormer(function).rewrite(run); });
  });
}

}  // namespace fanfold::ir
