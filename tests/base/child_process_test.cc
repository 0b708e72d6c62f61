#include "joist/base/child_process.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <memory>
#include <thread>

#include "joist/base/error.h"

namespace joist {
namespace {

using namespace std::chrono_literals;

TEST(ChildProcessTest, ArgumentsFolderAndEnvironmentArriveAsGiven) {
  const std::string script = "echo \"$0|$A|$(pwd)\"; echo bad >&2; exit 3";
  const auto result = ChildProcess::Run(
      {.arguments = {"sh", "-c", script, "a b;$(c)"}, .environment = {{"A", "x=y"}}, .folder = "/"},
      60s);
  EXPECT_EQ(result.output, "a b;$(c)|x=y|/\n");
  EXPECT_EQ(result.errors, "bad\n");
  EXPECT_EQ(result.status.ToString(), "exit status 3");
}

TEST(ChildProcessTest, WhatCannotStartIsAnError) {
  EXPECT_THROW(ChildProcess({.arguments = {"no-such-program"}}), Error);
  EXPECT_THROW(ChildProcess({.arguments = {"echo", std::string("a\0b", 3)}}), Error);
  EXPECT_FALSE(FindProgram(Invocation{.arguments = {"sh"}, .environment = {{"PATH", "/none"}}}));
}

TEST(ChildProcessTest, OutlivesTheThreadThatStartedItAndStopsOnRequest) {
  std::unique_ptr<ChildProcess> child;
  std::jthread([&] {
    child = std::make_unique<ChildProcess>(Invocation{.arguments = {"sleep", "600"}});
  }).join();
  EXPECT_FALSE(child->Wait(10ms));
  EXPECT_EQ(child->Stop(60s).signal, SIGTERM);
}

TEST(ChildProcessTest, GrandchildrenDieWithAKilledParent) {
  const std::string fifo = testing::TempDir() + "lifeline-" + std::to_string(getpid());
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const pid_t parent = fork();
  if (parent == 0) {
    const ChildProcess child({.arguments = {"sh", "-c", "sleep 600 & echo; wait"}, .log = fifo});
    std::ofstream(fifo) << '\n';
    pause();
  }
  std::ifstream pipe(fifo);
  ASSERT_EQ(pipe.get(), '\n');
  ASSERT_EQ(pipe.get(), '\n');

  kill(parent, SIGKILL);

  EXPECT_EQ(pipe.get(), EOF);  // The pipe ends only once no process holds it.
  waitpid(parent, nullptr, 0);
  unlink(fifo.c_str());
}

TEST(ChildProcessTest, AParentThatIsKilledAsTheProgramStartsLeavesNoChild) {
  const std::string fifo = testing::TempDir() + "at-start-" + std::to_string(getpid());
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  for (int round = 0; round < 20; ++round) {
    const pid_t parent = fork();
    if (parent == 0) {
      const ChildProcess child({.arguments = {"sh", "-c", "sleep 60; echo outlived"}, .log = fifo});
      pause();
    }
    std::ifstream pipe(fifo);  // Opens when the child does, which is before its program starts.
    kill(parent, SIGKILL);
    ASSERT_EQ(pipe.get(), EOF);
    waitpid(parent, nullptr, 0);
  }
  unlink(fifo.c_str());
}

}  // namespace
}  // namespace joist
