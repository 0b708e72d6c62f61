#include "joist/launch/interrupts.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace joist {
namespace {

constexpr std::array kSignals = {SIGINT, SIGTERM};

std::atomic<int> interrupts = 0;
std::mutex mutex;
int watches = 0;
std::array<struct sigaction, kSignals.size()> previous;

void OnSignal(int) {
  if (++interrupts >= 3) _exit(130);
}

}  // namespace

InterruptWatch::InterruptWatch() {
  const std::scoped_lock lock(mutex);
  if (watches++ > 0) return;
  interrupts = 0;
  struct sigaction action = {};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &previous[i]);
    if (previous[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

InterruptWatch::~InterruptWatch() {
  const std::scoped_lock lock(mutex);
  if (--watches > 0) return;
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous[i], nullptr);
}

int InterruptWatch::count() const { return interrupts; }

}  // namespace joist
