#pragma once

#include <utility>
#include <vector>

#include "runtime/sequencer.h"

namespace fanfold::runtime {

// Whether a result is too large to be made dense for the sake of writing it in place.
bool stays_sparse(const Value& value);

// The variables of the frame that runs a parallel loop, as its workers see and change them.
class SharedVariables final : public Sequencer::Target {
 public:
  enum class Sharing : std::uint8_t { none, in_place, in_order };

  // Where the updates go that an enclosing loop's worker must itself keep in order.
  class Outer {
   public:
    virtual void record(Deed deed) = 0;
    virtual void update_in_place(Register slot, const Value& target, const PartUpdate& update) = 0;
    [[nodiscard]] virtual const SharedVariables& variables() const = 0;

   protected:
    ~Outer() = default;
  };

  explicit SharedVariables(Context& context) : context_(context) {}

  // False if the values call for a plain loop.
  static bool can_open(const ParallelLoop& loop, const Value* frame);
  // Gets the results ready and lays out the partitioned inputs. `outer` is the worker whose frame this is, if any.
  void open(const ParallelLoop& loop, Value* frame, Outer* outer, std::int64_t iterations);
  // Completes the sums.
  void commit();
  void close();

  // While it is open, any thread may call these.
  void capture_into(Value* frame) const;
  [[nodiscard]] Sharing sharing_of(Register slot) const;
  [[nodiscard]] bool has_ordered_results() const;
  // The transpose of a matrix that is partitioned by columns, or null.
  [[nodiscard]] const Value* columns_of(Register slot) const;
  [[nodiscard]] bool has_sums() const { return !sums_.empty(); }
  void start_sums(Value* frame, bool is_first_block) const;

  // Whether a deed from another rank is one that the loop could have done, in or out of turn.
  [[nodiscard]] bool admits(const Deed& deed, bool is_in_place) const;
  void carry_out(Deed& deed) override;

 private:
  struct Sum {
    Register slot;
    Value before;
  };
  // Of 2^level neighbouring blocks.
  struct PartialSum {
    Register slot;
    int level;
    Value value;
  };

  [[nodiscard]] Sharing outer_sharing_of(Register slot) const;
  void share(const ir::Parfor::Result& result, Register slot);
  void partition(Register slot, std::int64_t iterations);
  void add_to_sum(Register slot, Value value, bool completes);

  Context& context_;
  const ParallelLoop* loop_ = nullptr;
  Value* frame_ = nullptr;
  Outer* outer_ = nullptr;
  std::vector<Value> captured_;  // because the frame changes while workers join
  std::vector<std::pair<Register, Sharing>> results_;
  std::vector<Register> unshared_;  // sparse results, whose cells the workers never see change
  std::vector<std::pair<Register, Value>> columns_;
  std::vector<Sum> sums_;
  std::vector<PartialSum> partial_sums_;
};

}  // namespace fanfold::runtime
