#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>

#include "joist/workflow/spec/json.h"

namespace joist::workflow {

// One SQLite file, which other processes may have open too. Thread-safe. Throws Error.
class Database {
 public:
  // ":memory:" keeps nothing.
  explicit Database(const std::string& path);
  ~Database();

  // Runs one statement and returns its rows, each an object by column. A list or an object among
  // the `values` is bound as JSON text. `sql` must outlive the database.
  Json Query(const char* sql, std::initializer_list<Json> values = {});
  void Execute(const char* statements);
  // Commits all that `body` does, or nothing if it throws. Other threads wait meanwhile.
  void Transaction(const std::function<void()>& body);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace joist::workflow
