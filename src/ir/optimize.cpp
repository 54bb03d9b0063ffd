#include "ir/passes.h"

namespace fanfold::ir {

void optimize(Program& program) {
  inline_calls(program);
  infer_facts(program);
  for (Function& function : program.functions) {
    simplify(function);
    // A result that is only copied to an unread variable must not look needed to form_regions.
    mark_last_uses(function);
  }
  // Again, because folded branches make more sizes steady.
  infer_facts(program);
  for (Function& function : program.functions) {
    form_regions(function);
    mark_last_uses(function);
    coalesce_copies(function);
    mark_last_uses(function);
  }
}

}  // namespace fanfold::ir
