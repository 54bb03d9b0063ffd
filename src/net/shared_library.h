#pragma once

#include <string>

namespace fanfold::net {

// A library that is loaded when it is first needed, and then stays. It is looked for where the environment variable
// says, where the loader looks, and beside the C++ runtime. Throws JobError if it or a symbol cannot be found.
class SharedLibrary {
 public:
  SharedLibrary(std::string product, const char* file, const char* variable);

  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(address_of(symbol));
  }

 private:
  void* address_of(const char* symbol) const;

  std::string product_;
  void* handle_ = nullptr;
};

}  // namespace fanfold::net

// Declares a member that stands for the function of that name in the class's `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define FANFOLD_LOADED(function) decltype(&::function) function = library.find<decltype(&::function)>(#function)
