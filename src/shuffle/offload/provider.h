#pragma once

#include <memory>
#include <string_view>

#include "shuffle/device/module.h"

namespace fanfold::shuffle {

// Where the GPUs of one value of --device come from: the CUDA module, or the host twin.
class Provider {
 public:
  // Throws InputError unless `device` is one of the values, "cpu" included. It loads nothing.
  static void check_name(std::string_view device);

  // Starts the driver. Throws InputError, saying which, if there is no module, no driver or no GPU.
  explicit Provider(std::string_view device);

  [[nodiscard]] int gpus() const { return gpus_; }
  [[nodiscard]] std::unique_ptr<device::Runtime> open(int number) const;
  [[nodiscard]] const device::Algorithms& algorithms() const { return module_->algorithms(); }
  [[nodiscard]] bool is_cuda() const { return is_cuda_; }
  // Whether a transport that knows such memory may be handed it.
  [[nodiscard]] bool shows_memory() const;

 private:
  bool is_cuda_;
  const device::Module* module_;
  int gpus_ = 0;
};

}  // namespace fanfold::shuffle
