#include "net/rendezvous/socket.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/system_text.h"
#include "fanfold/gang.h"

namespace fanfold::net {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr std::uint32_t kMostMessageBytes = 1U << 16U;
constexpr int kSecondsOfSilence = 5;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

void set_option(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.number(), level, option, &value, sizeof value);
}

bool is_local(const std::string& network) { return network.empty() || network == GangOptions::kSharedMemory; }

bool is_loopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
}

std::string text_of(const sockaddr& address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  const bool is_v6 = address.sa_family == AF_INET6;
  getnameinfo(&address, is_v6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in), host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return is_v6 ? text("[{}]:{}", host.data(), port.data()) : text("{}:{}", host.data(), port.data());
}

// The first interface that `network` names or, since InfiniBand's devices are none, the first that leads anywhere.
std::string free_port_on(const std::string& network) {
  std::string chosen;
  ifaddrs* all = nullptr;
  if (!is_local(network) && getifaddrs(&all) == 0) {
    for (const ifaddrs* one = all; one != nullptr; one = one->ifa_next) {
      if (one->ifa_addr == nullptr || one->ifa_addr->sa_family != AF_INET || (one->ifa_flags & IFF_UP) == 0) continue;
      const bool is_named = text(",{},", network).find(text(",{},", one->ifa_name)) != std::string::npos;
      if (is_named || (chosen.empty() && !is_loopback(*one->ifa_addr))) chosen = text_of(*one->ifa_addr);
      if (is_named) break;
    }
    freeifaddrs(all);
  }
  return chosen.empty() ? "127.0.0.1:0" : chosen;
}

// Null, with `trouble` set, if the host is not known.
Addresses resolve(const std::string& address, const std::string& network, std::string& trouble) {
  const std::size_t colon = address.rfind(':');
  std::uint16_t port = 0;
  const char* end = address.data() + address.size();
  const auto parsed = std::from_chars(address.data() + (colon + 1), end, port);
  if (colon == 0 || colon == std::string::npos || parsed.ec != std::errc() || parsed.ptr != end) {
    fail<InputError>("the root address must be HOST:PORT, not `{}`", address);
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), address.c_str() + colon + 1, &wanted, &found); status != 0) {
    trouble = gai_strerror(status);
  }
  Addresses addresses(found, freeaddrinfo);
  for (const addrinfo* one = found; one != nullptr; one = one->ai_next) {
    if (is_local(network) && !is_loopback(*one->ai_addr)) {
      fail<InputError>("the root address `{}` is not on loopback; name a trusted network with --network", address);
    }
  }
  return addresses;
}

}  // namespace

Descriptor listen_at(const std::string& address, const std::string& network) {
  const std::string chosen = address.empty() ? free_port_on(network) : address;
  std::string trouble;
  const Addresses addresses = resolve(chosen, network, trouble);
  for (const addrinfo* one = addresses.get(); one != nullptr; one = one->ai_next) {
    Descriptor listener(socket(one->ai_family, SOCK_STREAM | kSocketFlags, 0));
    if (listener) set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (listener && bind(listener.number(), one->ai_addr, one->ai_addrlen) == 0 &&
        listen(listener.number(), SOMAXCONN) == 0) {
      return listener;
    }
    trouble = last_error();
    if (errno == EADDRINUSE) break;  // by another job, which would get this one's ranks
  }
  fail<JobError>("rank 0 cannot listen at {}: {}", chosen, trouble);
}

std::string address_of(const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t bytes = sizeof address;
  getsockname(socket.number(), reinterpret_cast<sockaddr*>(&address), &bytes);
  return text_of(reinterpret_cast<const sockaddr&>(address));
}

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor(accept4(listener.number(), nullptr, nullptr, kSocketFlags));
}

Descriptor connect_to(const std::string& address, const std::string& network, Deadline deadline, std::string& trouble) {
  const Addresses addresses = resolve(address, network, trouble);
  for (const addrinfo* one = addresses.get(); one != nullptr; one = one->ai_next) {
    Descriptor attempt(socket(one->ai_family, SOCK_STREAM | kSocketFlags, 0));
    int error = attempt && connect(attempt.number(), one->ai_addr, one->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
      pollfd watched{attempt.number(), POLLOUT, 0};
      poll_until({&watched, 1}, deadline);
      socklen_t bytes = sizeof error;
      error = ETIMEDOUT;
      if (watched.revents != 0) getsockopt(attempt.number(), SOL_SOCKET, SO_ERROR, &error, &bytes);
    }
    // A socket that is given the very port that it asks for connects to itself.
    if (error == 0 && address_of(attempt) == text_of(*one->ai_addr)) error = ECONNREFUSED;
    if (error == 0) return attempt;
    trouble = std::generic_category().message(error);
  }
  return {};
}

void poll_until(std::span<pollfd> watched, Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
  poll(watched.data(), watched.size(), static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000)));
}

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set_option(socket_, IPPROTO_TCP, TCP_USER_TIMEOUT, kSecondsOfSilence * 1000);
}

pollfd Connection::interest() const {
  return {ending_.empty() ? socket_.number() : -1, static_cast<short>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT)), 0};
}

void Connection::send(std::string_view message) {
  const auto bytes = static_cast<std::uint32_t>(message.size());
  outgoing_.append(reinterpret_cast<const char*>(&bytes), sizeof bytes).append(message);
  flush();
}

// If it fails, the next read says why.
void Connection::flush() {
  if (outgoing_.empty()) return;
  const ssize_t sent = ::send(socket_.number(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
  if (sent > 0) outgoing_.erase(0, sent);
}

bool Connection::read_up_to(std::size_t bytes) {
  while (incoming_.size() < bytes && ending_.empty()) {
    std::array<char, 4096> piece{};
    const ssize_t got = recv(socket_.number(), piece.data(), std::min(piece.size(), bytes - incoming_.size()), 0);
    if (got > 0) {
      incoming_.append(piece.data(), got);
    } else if (got == 0 || errno == ECONNRESET) {
      ending_ = "its process ended";
    } else if (errno == EAGAIN) {
      break;
    } else if (errno != EINTR) {
      ending_ = text("its host or the network went down ({})", last_error());
    }
  }
  return incoming_.size() >= bytes;
}

std::optional<std::string> Connection::receive() {
  flush();
  std::uint32_t bytes = 0;
  if (!read_up_to(sizeof bytes)) return std::nullopt;
  std::memcpy(&bytes, incoming_.data(), sizeof bytes);
  if (bytes > kMostMessageBytes) ending_ = "it sent a malformed message";
  if (!read_up_to(sizeof bytes + bytes)) return std::nullopt;
  return std::exchange(incoming_, {}).substr(sizeof bytes);
}

}  // namespace fanfold::net
