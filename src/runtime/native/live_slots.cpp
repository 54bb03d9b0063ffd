#include "runtime/native/live_slots.h"

#include <algorithm>
#include <map>

namespace fanfold::runtime::native {
namespace {

bool goes_on(const Code& code) {
  return code.opcode != Opcode::jump && code.opcode != Opcode::end_iteration && code.opcode != Opcode::finish;
}

std::vector<Register> read_by(const Code& code) {
  std::vector<Register> slots = code.inputs;
  if (code.opcode == Opcode::next_turn) slots.assign(code.outputs.begin(), code.outputs.end() - 1);
  if (code.loop != nullptr) {
    for (const auto* more : {&code.loop->results, &code.loop->assumed})
      slots.insert(slots.end(), more->begin(), more->end());
  }
  return slots;
}

// On the way to the next instruction. None replaces anything as it jumps.
bool replaces(const Code& code, Register slot) {
  if (code.opcode == Opcode::next_turn) return slot == code.outputs.back();
  const std::size_t count = code.outputs.size() - (code.opcode == Opcode::start_loop ? 1 : 0);
  return std::ranges::count(std::span(code.outputs).first(count), slot) > 0;
}

}  // namespace

bool jumps(const Code& code) {
  return code.opcode == Opcode::jump || code.opcode == Opcode::jump_unless || code.opcode == Opcode::next_turn ||
         code.opcode == Opcode::parfor || code.opcode == Opcode::end_iteration;
}

std::vector<std::vector<Register>> live_slots(std::span<const Code> routine, std::uint32_t head, std::uint32_t end) {
  std::map<Register, std::vector<std::uint32_t>> readers;
  for (const Code& code : routine.subspan(head, end - head)) {
    for (const auto* slots : {&code.inputs, &code.outputs, &code.released}) {
      for (const Register slot : *slots) {
        if (slot >= 0) readers.try_emplace(slot);
      }
    }
  }
  std::vector<std::vector<std::uint32_t>> jumps_to(routine.size());
  for (std::uint32_t position = 0; position < routine.size(); ++position) {
    if (jumps(routine[position])) jumps_to[routine[position].target].push_back(position);
    for (const Register slot : read_by(routine[position])) {
      if (const auto found = readers.find(slot); found != readers.end()) found->second.push_back(position);
    }
  }

  // A slot is live on every way back from a reader, up to where it is replaced.
  std::vector<std::vector<Register>> live(end - head + 1);
  std::vector<Register> last_visitor(routine.size(), -1);
  for (auto& [slot, pending] : readers) {
    while (!pending.empty()) {
      const std::uint32_t position = pending.back();
      pending.pop_back();
      if (std::exchange(last_visitor[position], slot) == slot) continue;
      if (position >= head && position <= end) live[position - head].push_back(slot);
      pending.insert(pending.end(), jumps_to[position].begin(), jumps_to[position].end());
      if (position > 0 && goes_on(routine[position - 1]) && !replaces(routine[position - 1], slot))
        pending.push_back(position - 1);
    }
  }
  return live;
}

}  // namespace fanfold::runtime::native
