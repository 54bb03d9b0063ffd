#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The layout of a trace file, for the recorder and the reader. docs/trace-format.md describes it.
namespace fanfold::trace::format {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint32_t kVersion = 1;
constexpr std::array<char, 8> kMagic{'F', 'F', 'T', 'R', 'A', 'C', 'E', '\n'};
constexpr std::string_view kExtension = ".fftrace";
constexpr std::size_t kHeaderBytes = 4096;
constexpr std::size_t kChunkBytes = 16384;
constexpr int kHeartbeatSeconds = 1;

constexpr std::uint64_t hash(std::string_view bytes) {
  std::uint64_t sum = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : bytes) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return sum;
}

// What never changes. Texts are padded with zeros.
struct Identity {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t is_locked;  // whether the process holds a lock on the file for as long as it records
  std::int32_t rank;
  std::int32_t restart;
  std::int64_t pid;
  std::int64_t zero;             // in Unix nanoseconds
  std::int64_t began;            // likewise
  std::int64_t began_monotonic;  // the same moment on the clock of the events
  std::array<char, 128> role;
  std::array<char, 128> host;
  std::array<char, 40> boot;  // the kernel's boot id
  std::uint64_t check;

  std::uint64_t expected_check() const {
    return hash({reinterpret_cast<const char*>(this), offsetof(Identity, check)});
  }
};

// A number that changes: 56 signed bits above a byte of parity, so that one store replaces both.
enum class Gauge : std::uint64_t {};

constexpr Gauge gauge(std::int64_t value) {
  const std::uint64_t bits = static_cast<std::uint64_t>(value) << 8;
  std::uint64_t parity = 0xa5;
  for (int shift = 8; shift < 64; shift += 8) parity ^= (bits >> shift) & 0xff;
  return Gauge{bits | parity};
}

constexpr std::optional<std::int64_t> value_of(Gauge stored) {
  const std::int64_t value = static_cast<std::int64_t>(stored) >> 8;
  return gauge(value) == stored ? std::optional(value) : std::nullopt;
}

constexpr std::int64_t kNotEnded = std::int64_t{1} << 32;

struct Gauges {
  Gauge exit_status;   // or kNotEnded
  Gauge alive;         // the latest sign of life, in microseconds since the process began
  Gauge synced;        // all before this time, in the same unit, is on the disk; -1 before the first sync
  Gauge clock_offset;  // in nanoseconds
  Gauge chunks;        // how many have been handed out
  Gauge unplaced;      // events for which there was no chunk
};

struct Header {
  Identity identity;
  Gauges gauges;
  alignas(2048) Identity spare;
};
static_assert(sizeof(Identity) == 360 && sizeof(Header) == kHeaderBytes);

// The first four are those of fanfold_trace_kind. In the comments: `first`, `second` and the id.
enum class Kind : std::uint8_t {
  begin = 1,    // time, parameter, name
  end,          // likewise
  point,        // likewise
  counter,      // likewise
  gap,          // time: events of this thread were dropped just before or after it
  event_chunk,  // starts a chunk: its ticket, which grows with each claim; its writer
  name_chunk,   // likewise
  thread,       // how many events its writer has placed so far; the thread's serial << 32 | its id; its role
  name,         // flags; the size of the unit << 32 | that of the text; the name. Both follow as `text`
  text,         // sixteen bytes; the name
};

constexpr unsigned kRoleFlag = 256;  // beside fanfold_trace_flags: this name is the role of a thread
constexpr std::uint32_t kIdMask = 0xffffff;
constexpr std::size_t kTextBytes = 16;

struct Record {
  std::uint64_t first;
  std::uint64_t second;
  std::uint64_t seal;  // check << 32 | kind << 24 | id. It is stored last, and is zero until then

  Kind kind() const { return static_cast<Kind>((seal >> 24) & 0xff); }
  std::uint32_t id() const { return seal & kIdMask; }
  bool operator==(const Record&) const = default;
};

constexpr std::size_t kChunkRecords = kChunkBytes / sizeof(Record);
// The seal of the first record of a chunk that is being recycled.
constexpr std::uint64_t kClearing = ~std::uint64_t{0};

// A record's check depends on its place, and on the ticket and the thread that it comes under. So a record that is
// left over, moved, or cut off from its thread fails like a damaged one.
constexpr std::uint64_t salt(std::uint64_t ticket, std::uint64_t thread = 0) {
  return ticket * 0xd6e8feb86659fd93 + thread * 0xa0761d6478bd642f + 0x2545f4914f6cdd1d;
}

constexpr Record sealed(Kind kind, std::uint32_t id, std::uint64_t first, std::uint64_t second, std::uint64_t salt,
                        std::uint64_t place) {
  const std::uint64_t label = std::uint64_t{static_cast<std::uint8_t>(kind)} << 24 | id;
  const std::uint64_t sum = first * 0x9e3779b97f4a7c15 + (second ^ second >> 32) * 0xbf58476d1ce4e5b9 +
                            (place << 32 | label) * 0x94d049bb133111eb + salt;
  return {first, second, (sum & 0xffffffff00000000) | label};
}

inline bool is_sound(const Record& record, std::uint64_t salt, std::uint64_t place) {
  return record.seal != 0 && record == sealed(record.kind(), record.id(), record.first, record.second, salt, place);
}

}  // namespace fanfold::trace::format
