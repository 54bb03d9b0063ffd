#include "jobs/apply/group_result.h"

#include <algorithm>
#include <limits>
#include "base/error.h"

namespace fanfold::jobs {
namespace {

// The first byte says which follows: a message, or for each value its Kind and then a word, a length and letters, or a
// shape and cells. Any times come last.
constexpr char kSucceeded = 0;
constexpr char kFailed = 1;
using Length = std::uint32_t;

template <class T>
char* put(char* out, T value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

Index take_length(const char*& in) {
  Length length = 0;
  std::memcpy(&length, in, sizeof length);
  in += sizeof length;
  return length;
}

}  // namespace

std::size_t KeptValues::bytes() const {
  std::size_t bytes = 1 + kept.size() + times.size_bytes();
  for (const std::size_t output : kept) {
    const Value& value = values[output];
    if (value.is(Kind::matrix)) {
      const Index rows = row == kAllRows ? value.matrix().rows() : 1;
      if (std::max(rows, value.matrix().cols()) > std::numeric_limits<Length>::max()) return kMostBytes + 1;
      bytes += (2 * sizeof(Length)) + (rows * value.matrix().cols() * sizeof(double));
    } else {
      bytes += value.is(Kind::string) ? sizeof(Length) + value.string().size() : sizeof(double);
    }
  }
  return bytes;
}

void KeptValues::write(char* out) const {
  *out++ = kSucceeded;
  for (const std::size_t output : kept) {
    const Value& value = values[output];
    *out++ = static_cast<char>(value.kind());
    if (value.is(Kind::matrix)) {
      const Matrix& matrix = value.matrix();
      const auto cells = row == kAllRows ? matrix.cells() : matrix.cells().subspan(row * matrix.cols(), matrix.cols());
      out = put(put(out, static_cast<Length>(row == kAllRows ? matrix.rows() : 1)), static_cast<Length>(matrix.cols()));
      for (const double cell : cells) out = put(out, cell);
    } else if (value.is(Kind::string)) {
      out = std::ranges::copy(value.string(), put(out, static_cast<Length>(value.string().size()))).out;
    } else {
      out = value.is(Kind::real) ? put(out, value.real()) : put(out, value.integer());
    }
  }
  for (const std::int64_t time : times) out = put(out, time);
}

void Failure::write(char* out) const {
  *out++ = kFailed;
  std::ranges::copy(error, out);
}

void refuse_damaged_result() {
  fail<JobError>("a group's result is damaged; if the job was resumed, leave out --resume to start again");
}

bool ResultDecoder::is_whole(std::string_view bytes, std::size_t outputs) {
  if (bytes.empty() || bytes.front() == kFailed) return true;
  const char* in = bytes.begin() + 1;
  const auto left = [&] { return static_cast<std::size_t>(bytes.end() - in); };
  for (; outputs > 0; --outputs) {
    if (left() < 1 + sizeof(Length)) return false;
    const auto kind = static_cast<Kind>(*in++);
    if (kind == Kind::matrix && left() < 2 * sizeof(Length)) return false;
    const std::size_t rows = kind == Kind::matrix || kind == Kind::string ? take_length(in) : 1;
    const std::size_t cells = rows * (kind == Kind::matrix ? take_length(in) : 1);
    if (cells > (kind == Kind::string ? left() : left() / sizeof(double))) return false;
    in += kind == Kind::string ? cells : cells * sizeof(double);
  }
  return true;
}

void ResultDecoder::add(std::string_view bytes, std::int64_t number) {
  GroupResult& result = results_.emplace_back();
  result.number = number;
  if (bytes.empty()) return;
  if (bytes.front() == kFailed) {
    result.failed = true;
    result.error = bytes.substr(1);
    return;
  }
  result.returned = returned_.data() + returned_.size();
  const char* in = bytes.begin() + 1;
  for (std::size_t output = 0; output < outputs_; ++output) {
    const auto kind = static_cast<Kind>(*in++);
    const Index rows = kind == Kind::matrix || kind == Kind::string ? take_length(in) : 1;
    const Index cols = kind == Kind::matrix ? take_length(in) : 1;
    returned_.emplace_back(kind, rows, cols, in);
    in += rows * cols * (kind == Kind::string ? 1 : sizeof(double));
  }
  if (in != bytes.end()) result.times = {Kind::matrix, (bytes.end() - in) / Index{sizeof(std::int64_t)}, 1, in};
}

}  // namespace fanfold::jobs
