#include "jobs/common/agreement.h"

#include <algorithm>

#include "base/error.h"
#include "net/wire.h"
#include "table/write/journal.h"

namespace fanfold::jobs {
namespace {

JobFacts facts_of_rank(net::Collectives& all, net::Rank from, const JobFacts& own) {
  net::WireWriter writer;
  for (const JobFact& fact : own) writer.put_text(fact.name).put_text(fact.value);
  const net::Buffer message = all.broadcast(from, writer.bytes());
  JobFacts facts;
  for (net::WireReader reader(net::view_of(message), from); reader.left() > 0;) {
    facts.push_back({std::string(reader.get_text()), std::string(reader.get_text())});
  }
  return facts;
}

std::string first_difference(const JobFacts& first, const JobFacts& other, net::Rank rank) {
  constexpr std::size_t kLongestShown = 200;
  const auto [ours, theirs] = std::ranges::mismatch(first, other);
  if (ours == first.end() || theirs == other.end() || ours->name != theirs->name) {
    return text("rank 0 has {} where rank {} has {}", ours == first.end() ? "nothing" : ours->name, rank,
                theirs == other.end() ? "nothing" : theirs->name);
  }
  const auto is_brief = [](const std::string& value) {
    return value.size() <= kLongestShown && value.find('\n') == std::string::npos;
  };
  if (!is_brief(ours->value) || !is_brief(theirs->value)) return ours->name + " is not the same";
  const auto shown = [](const std::string& value) { return value.empty() ? "not given" : value; };
  return text("{} is {} on rank 0, but {} on rank {}", ours->name, shown(ours->value), shown(theirs->value), rank);
}

}  // namespace

void require_same(net::Collectives& all, const JobFacts& facts) {
  if (all.ranks() == 1) return;
  const std::vector<net::Buffer> digests = all.all_gather(net::WireWriter().put(table::digest_of(facts)).bytes());
  for (net::Rank rank = 1; rank < all.ranks(); ++rank) {
    if (digests[rank] == digests.front()) continue;
    const JobFacts first = facts_of_rank(all, 0, facts);
    fail<InputError>("ranks 0 and {} do not have the same job: {}", rank,
                     first_difference(first, facts_of_rank(all, rank, facts), rank));
  }
}

void add_up(net::Collectives& all, std::span<std::int64_t> numbers) {
  if (all.ranks() == 1) return;
  const auto read = [&](const net::Buffer& message, net::Rank from) {
    net::WireReader reader(net::view_of(message), from);
    std::vector<std::int64_t> values = reader.get_array<std::int64_t>();
    reader.require(values.size() == numbers.size());
    return values;
  };
  const std::vector<net::Buffer> parts = all.gather(0, net::WireWriter().put_array<std::int64_t>(numbers).bytes());
  for (net::Rank from = 1; all.rank() == 0 && from < all.ranks(); ++from) {
    std::ranges::transform(numbers, read(parts[from], from), numbers.begin(), std::plus());
  }
  std::ranges::copy(read(all.broadcast(0, net::WireWriter().put_array<std::int64_t>(numbers).bytes()), 0),
                    numbers.begin());
}

std::int64_t sum_of(net::Collectives& all, std::int64_t own) {
  add_up(all, {&own, 1});
  return own;
}

}  // namespace fanfold::jobs
