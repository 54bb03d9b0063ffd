#include "net/gang/job_transport.h"

#include "base/error.h"
#include "net/channels.h"

namespace fanfold::net {
namespace {

// Channels come round again after so many jobs, because MPI promises only 15 bits for a tag.
constexpr std::uint64_t kJobsInTurn = 64;
// No sender has this number.
constexpr Rank kInterruption = -1;

Channel first_channel_of(std::uint64_t job) {
  return static_cast<Channel>(1 + (job % kJobsInTurn)) * channels::kPerJob;
}

void discard_messages(Mailbox& mailbox, std::uint64_t job) {
  for (Channel channel = 0; channel < channels::kPerJob; ++channel) mailbox.discard(first_channel_of(job) + channel);
}

}  // namespace

JobTransport::JobTransport(MailboxTransport& shared, std::uint64_t job) : shared_(shared), job_(job) {}

JobTransport::~JobTransport() {
  discard_messages(shared_.mailbox(), job_);
  discard_messages(shared_.mailbox(), job_ + (kJobsInTurn / 2));  // what came after an earlier job had ended
}

Channel JobTransport::own(Channel channel) const {
  if (channel >= channels::kPerJob) bug("a job has too many channels");
  return first_channel_of(job_) + channel;
}

void JobTransport::send(Rank to, Channel channel, Buffer message) {
  if (to < 0 || to >= ranks()) bug("a message is for a rank that the job does not have");
  shared_.send(to, own(channel), std::move(message));
}

std::optional<Event> JobTransport::receive(Channel channel, Deadline deadline) {
  while (std::optional<Event> event = shared_.receive(own(channel), deadline)) {
    if (event->peer == kInterruption) return Event{Event::Kind::lost, culprit_, {}, cause_};
    if (event->kind == Event::Kind::message && event->peer < ranks()) return event;
  }
  return std::nullopt;
}

void JobTransport::interrupt(Rank culprit, const std::string& cause) {
  culprit_ = culprit;
  cause_ = cause;
  interrupted_ = true;
  for (Channel channel = 0; channel < channels::kPerJob; ++channel) {
    shared_.mailbox().put(own(channel), {Event::Kind::lost, kInterruption});
  }
}

}  // namespace fanfold::net
