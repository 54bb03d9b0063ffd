#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "table/keys/portable.h"

// Bytes at any alignment, moved by the widest aligned loads and stores that stay within them. A GPU faults on a
// misaligned word, and a byte costs it as much as a word.
namespace fanfold::shuffle::device::kernels {

struct Bytes {
  const char* data;
  std::uint64_t size;
};

FANFOLD_PORTABLE inline unsigned misalignment(const char* at, unsigned width) {
  return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(at)) & (width - 1);
}

// The host traps where a GPU would.
template <class Word>
FANFOLD_PORTABLE Word load_as(const char* at) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const Word*>(at);
#else
  if (misalignment(at, sizeof(Word)) != 0) __builtin_trap();
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
#endif
}

template <class Word>
FANFOLD_PORTABLE void store_as(char* at, std::uint64_t bits) {
  const auto word = static_cast<Word>(bits);
#ifdef __CUDA_ARCH__
  *reinterpret_cast<Word*>(at) = word;
#else
  if (misalignment(at, sizeof(Word)) != 0) __builtin_trap();
  std::memcpy(at, &word, sizeof word);
#endif
}

// For these two, `width` is 1, 2, 4 or 8, and `at` is aligned to it.
FANFOLD_PORTABLE inline std::uint64_t load(const char* at, unsigned width) {
  if (width == 8) return load_as<std::uint64_t>(at);
  if (width == 4) return load_as<std::uint32_t>(at);
  return width == 2 ? load_as<std::uint16_t>(at) : load_as<std::uint8_t>(at);
}

FANFOLD_PORTABLE inline void store(char* at, std::uint64_t bits, unsigned width) {
  if (width == 8) return store_as<std::uint64_t>(at, bits);
  if (width == 4) return store_as<std::uint32_t>(at, bits);
  return width == 2 ? store_as<std::uint16_t>(at, bits) : store_as<std::uint8_t>(at, bits);
}

// The widest access that `at` is aligned for and that `size`, which is not 0, has room for.
FANFOLD_PORTABLE inline unsigned widest_access(const char* at, std::uint64_t size) {
  if (size >= 8 && misalignment(at, 8) == 0) return 8;
  if (size >= 4 && misalignment(at, 4) == 0) return 4;
  return size >= 2 && misalignment(at, 2) == 0 ? 2 : 1;
}

// The eight bytes from `first` on as a little-endian number, with zeros for those past the end.
FANFOLD_PORTABLE inline std::uint64_t word_at(Bytes bytes, std::uint64_t first) {
  if (first >= bytes.size) return 0;
  const unsigned size = bytes.size - first < 8 ? static_cast<unsigned>(bytes.size - first) : 8;
  std::uint64_t word = 0;
  for (unsigned done = 0; done < size;) {
    const char* const at = bytes.data + first + done;
    const unsigned width = widest_access(at, size - done);
    word |= load(at, width) << (8 * done);
    done += width;
  }
  return word;
}

// Gathers bytes in a register and stores them a word at a time. It touches no byte but those that it is given, since
// the rest of its first and last words are other threads'.
class WordWriter {
 public:
  FANFOLD_PORTABLE explicit WordWriter(char* out) : out_(out), filled_(misalignment(out, 8)) {}

  // `size` is from 1 to 8, and `bits` has no more bytes than that.
  FANFOLD_PORTABLE void put(std::uint64_t bits, unsigned size) {
    word_ |= bits << (8 * filled_);
    filled_ += size;
    if (filled_ < 8) return;
    store_until(8);
    filled_ -= 8;
    word_ = filled_ == 0 ? 0 : bits >> (8 * (size - filled_));
  }

  FANFOLD_PORTABLE void put(Bytes bytes) {
    while (bytes.size > 0) {
      const unsigned width = widest_access(bytes.data, bytes.size);
      put(load(bytes.data, width), width);
      bytes = {bytes.data + width, bytes.size - width};
    }
  }

  FANFOLD_PORTABLE void put_zeros(unsigned size) {
    for (; size > 8; size -= 8) put(0, 8);
    if (size > 0) put(0, size);
  }

  FANFOLD_PORTABLE void finish() { store_until(filled_); }

 private:
  FANFOLD_PORTABLE void store_until(unsigned end) {
    for (unsigned at = misalignment(out_, 8); at < end;) {
      const unsigned width = widest_access(out_, end - at);
      store(out_, word_ >> (8 * at), width);
      out_ += width;
      at += width;
    }
  }

  char* out_;               // the first byte that has not been stored
  std::uint64_t word_ = 0;  // the aligned word that holds it
  unsigned filled_;
};

}  // namespace fanfold::shuffle::device::kernels
