#pragma once

#include <cstddef>

// Memory for matrices. Each thread keeps the blocks that it frees and hands them out again, so a loop or a run of
// small groups reaches a steady state with no malloc, lock or page fault. Any thread may free any block.
namespace fanfold::arena {

inline constexpr std::size_t kAlignment = 64;

// Throws JobError if the memory cannot be had.
[[nodiscard]] void* allocate(std::size_t bytes);
// `bytes` is what the block was allocated with.
void release(void* block, std::size_t bytes) noexcept;

// Frees what the calling thread has kept, and from now on has it keep no more than `bytes`.
void keep_at_most(std::size_t bytes);

}  // namespace fanfold::arena
