#include "base/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "base/control_scope.h"
#include "base/counted.h"
#include "base/error.h"

namespace fanfold {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

void write_to_stderr(std::string_view bytes) { std::fwrite(bytes.data(), 1, bytes.size(), stderr); }

bool stderr_can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool is_hosted() { return job_control().progress || job_control().print; }

void tell_host(std::string_view phase, std::int64_t done, std::int64_t total) {
  if (job_control().progress && !phase.empty()) job_control().progress(phase, done, total);
}

}  // namespace

Progress::Progress(bool wanted)
    : visible_(is_hosted() ? job_control().progress != nullptr : wanted && stderr_can_redraw()) {}

void Progress::begin(std::string_view phase, std::int64_t rows) {
  const std::scoped_lock lock(mutex_);
  ++phases_;
  done_ = done_by_others_ = 0;
  if (!visible_) return;
  tell_host(phase_, total_, total_);
  phase_ = phase;
  total_ = rows;
  began_ = Clock::now();
  draw();
}

void Progress::keep() {
  const std::scoped_lock lock(mutex_);
  if (phase_.empty()) return;
  done_ = total_;
  draw();
  if (!is_hosted()) write_to_stderr("\n");
  phase_.clear();
}

void Progress::end() {
  const std::scoped_lock lock(mutex_);
  tell_host(phase_, std::uncaught_exceptions() > 0 ? std::min(done_ + done_by_others_, total_) : total_, total_);
  if (!phase_.empty() && !is_hosted()) write_to_stderr(kEraseLine);
  phase_.clear();
}

Progress::Count Progress::count() {
  const std::scoped_lock lock(mutex_);
  return {phases_, done_};
}

void Progress::show_others(std::span<const Count> others) {
  {
    const std::scoped_lock lock(mutex_);
    done_by_others_ = 0;
    for (const auto [phase, rows] : others) done_by_others_ += phase == phases_ ? std::min(rows, total_) : 0;
  }
  advance(0);
}

void Progress::print_line(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  if (is_hosted()) return print_for_user(line);
  write_to_stderr(text("{}{}\n", phase_.empty() ? "" : kEraseLine, line));
  if (!phase_.empty()) draw();
}

void Progress::advance_visibly(std::int64_t rows) {
  constexpr std::chrono::milliseconds kRedrawInterval{100};
  done_.fetch_add(rows, std::memory_order_relaxed);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && !phase_.empty() && Clock::now() - drawn_ >= kRedrawInterval) draw();
}

void Progress::draw() {
  constexpr std::size_t kBarWidth = 24;
  drawn_ = Clock::now();
  const std::int64_t done = std::min(done_ + done_by_others_, total_);
  if (is_hosted()) return tell_host(phase_, done, total_);
  const double share = total_ > 0 ? static_cast<double>(done) / static_cast<double>(total_) : 0;
  const double seconds = std::chrono::duration<double>(drawn_ - began_).count();
  std::string line =
      text("{:<8} [{:<{}}] {:3.0f}%  {} of {}", phase_, std::string(static_cast<std::size_t>(share * kBarWidth), '='),
           kBarWidth, 100 * share, with_separators(done), counted(total_, "row"));
  if (seconds >= 1 && done > 0 && done < total_) line += text(", {:.0f} s left", seconds * (1 - share) / share);
  // A line that wraps could not be erased.
  line.resize(std::min(line.size(), terminal_columns() - 1));
  write_to_stderr(text("{}{}", kEraseLine, line));
}

}  // namespace fanfold
