#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "joist/storage/descriptor.h"

namespace joist::storage {

// Answers each request with the bytes that `respond` gives for its path, then keeps the connection
// open: a response that is cut short stalls. Must outlive the downloader that talks to it.
class LoopbackServer {
 public:
  using Respond = std::function<std::string_view(std::string_view path)>;

  explicit LoopbackServer(Respond respond) : respond_(std::move(respond)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
    origin_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    acceptor_ = std::jthread([this] { Accept(); });
  }
  ~LoopbackServer() { shutdown(listener_.get(), SHUT_RDWR); }

  std::string Url(std::string_view path) const { return origin_ + std::string(path); }

 private:
  void Accept() {
    std::vector<std::jthread> threads;
    while (Descriptor peer{accept(listener_.get(), nullptr, nullptr)}) {
      threads.emplace_back([this](Descriptor connection) { Serve(connection); }, std::move(peer));
    }
  }

  // On loopback, a short request arrives in one piece.
  void Serve(const Descriptor& connection) const {
    std::array<char, 1024> request{};
    while (read(connection.get(), request.data(), request.size() - 1) > 0) {
      const std::string_view target(request.data() + std::string_view("GET ").size());
      const std::string_view response = respond_(target.substr(0, target.find(' ')));
      send(connection.get(), response.data(), response.size(), MSG_NOSIGNAL);
    }
  }

  const Respond respond_;
  const Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  std::string origin_;
  std::jthread acceptor_;
};

}  // namespace joist::storage
