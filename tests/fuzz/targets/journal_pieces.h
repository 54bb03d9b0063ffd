#pragma once

#include <span>
#include <string>
#include <string_view>

// A resume journal as pieces, each an entry's kind and partition in a byte and then its content. That leaves out the
// lengths and checksums, which a fuzzer could not guess.
namespace fanfold::fuzz {

// A piece of the kind 255 is taken as it is.
std::string journal_of(std::span<const std::string_view> pieces);
std::string pieces_of_journal(std::string_view journal);

}  // namespace fanfold::fuzz
