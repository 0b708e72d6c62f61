#include "joist/workflow/lineage/database.h"

#include <sqlite3.h>

#include <map>
#include <mutex>

#include "joist/base/error.h"

namespace joist::workflow {
namespace {

constexpr int kPatienceMillis = 60'000;

void Bind(sqlite3_stmt* statement, int index, const Json& value) {
  if (value.is_null()) {
    sqlite3_bind_null(statement, index);
  } else if (value.is_number_float()) {
    sqlite3_bind_double(statement, index, value);
  } else if (value.is_number()) {
    sqlite3_bind_int64(statement, index, value);
  } else {
    const std::string text = Text(value);
    sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
}

Json Column(sqlite3_stmt* statement, int index) {
  switch (sqlite3_column_type(statement, index)) {
    case SQLITE_NULL:
      return nullptr;
    case SQLITE_INTEGER:
      return static_cast<std::int64_t>(sqlite3_column_int64(statement, index));
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, index);
    default:
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
      return std::string(text, sqlite3_column_bytes(statement, index));
  }
}

}  // namespace

struct Database::State {
  ~State() {
    for (const auto& [sql, statement] : statements) sqlite3_finalize(statement);
    sqlite3_close(connection);
  }

  Error Failure() const {
    // SQLite has one message for all of these, even for some that come of a full disk.
    const int code = sqlite3_errcode(connection);
    const int failure = sqlite3_system_errno(connection);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && failure != 0) {
      return SystemError("use", path, failure);
    }
    return Error("cannot use " + path, {.cause = sqlite3_errmsg(connection)});
  }

  std::string path;
  sqlite3* connection = nullptr;
  std::recursive_mutex mutex;
  std::map<const char*, sqlite3_stmt*> statements;
};

Database::Database(const std::string& path) : state_(std::make_unique<State>(path)) {
  if (sqlite3_open(path.c_str(), &state_->connection) != SQLITE_OK) throw state_->Failure();
  sqlite3_busy_timeout(state_->connection, kPatienceMillis);
}

Database::~Database() = default;

Json Database::Query(const char* sql, std::initializer_list<Json> values) {
  const std::scoped_lock lock(state_->mutex);
  sqlite3_stmt*& statement = state_->statements[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(state_->connection, sql, -1, &statement, nullptr) != SQLITE_OK) {
    throw state_->Failure();
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> reset(statement, sqlite3_reset);
  for (int index = 0; const Json& value : values) Bind(statement, ++index, value);
  Json rows = Json::array();
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Json& row = rows.emplace_back();
    for (int index = 0; index < sqlite3_column_count(statement); ++index) {
      row[sqlite3_column_name(statement, index)] = Column(statement, index);
    }
  }
  if (status != SQLITE_DONE) throw state_->Failure();
  return rows;
}

void Database::Execute(const char* statements) {
  const std::scoped_lock lock(state_->mutex);
  if (sqlite3_exec(state_->connection, statements, nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw state_->Failure();
  }
}

void Database::Transaction(const std::function<void()>& body) {
  const std::scoped_lock lock(state_->mutex);
  Query("BEGIN IMMEDIATE");
  try {
    body();
    Query("COMMIT");
  } catch (...) {
    sqlite3_exec(state_->connection, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace joist::workflow
