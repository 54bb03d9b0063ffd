// What a pool's clients and daemon say to each other. A reply is also shown in every form.
#include "fanfold/error.h"
#include "pool/client/messages.h"
#include "pool/client/reports.h"
#include "targets/entries.h"

namespace fanfold::fuzz {
namespace {

template <class Message>
std::string body_of(const Message& message) {
  return pool::frame_of(message).substr(pool::kHeaderBytes);
}

template <class Parse>
auto parsed_twice(std::string_view input, Parse parse) {
  const auto message = parse(input);
  if (!message) throw JobError("the message is malformed");
  expect(body_of(parse(body_of(*message)).value()) == body_of(*message), "a message arrives as it was sent");
  return *message;
}

void run_message(std::string_view input) {
  if (take<char>(input) == 'q') {
    parsed_twice(input, pool::parse_request);
    return;
  }
  pool::Reply reply = parsed_twice(input, pool::parse_reply);
  if (auto* overview = std::get_if<pool::Overview>(&reply)) {
    // Any other user's name might be asked of a directory service.
    for (pool::JobView& job : overview->jobs) job.user = 0;
    pool::status_tables(*overview);
    pool::job_details(*overview);
    pool::status_json(*overview);
    pool::metrics_text(*overview);
  }
}

Seeds seeds_of_messages() {
  const sched::Resources some{{"cpu", 1500}, {"memory", 1 << 30}};
  const pool::SubmittedRole role{{.role = {.name = "main", .request = some}, .command = {"true"}}};
  const pool::JobView job{.id = 1,
                          .name = "job",
                          .state = "running",
                          .submitted = 1e9,
                          .started = 1e9 + 1,
                          .command = {"true"},
                          .tasks = {{"main", "running", "node", some, {0, 1}, {0}, 0}},
                          .preemptions = {{1e9, 1, 2, "preempt", {0}}}};
  const pool::Overview overview{
      {job}, 3, {{{.name = "node", .capacity = some}, some}}, {{{.name = "queue"}, some, {{"running", 1}}}}};
  return {'q' + body_of<pool::Request>(pool::Submit{"token", {{"A", "b"}}, 022, {{.roles = {role}}}}),
          'q' + body_of<pool::Request>(pool::ReadLogs{1, 0, {5}}), 'a' + body_of<pool::Reply>(overview),
          'a' + body_of<pool::Reply>(pool::Logs{{{0, "line", 4}}})};
}

}  // namespace

Entry pool_message() { return {'p', run_message, seeds_of_messages}; }

}  // namespace fanfold::fuzz
