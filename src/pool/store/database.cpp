#include "pool/store/database.h"

#include <sqlite3.h>

#include "base/error.h"

namespace fanfold::pool {

bool Database::Rows::next() {
  column_ = 0;
  const int result = sqlite3_step(statement_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
  return result == SQLITE_ROW;
}

void Database::Rows::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

std::string Database::Rows::bytes() {
  const auto* first = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  const int size = sqlite3_column_bytes(statement_.get(), column_++);
  return first == nullptr ? std::string() : std::string(first, size);
}

double Database::Rows::real() { return sqlite3_column_double(statement_.get(), column_++); }

std::int64_t Database::Rows::integer() { return sqlite3_column_int64(statement_.get(), column_++); }

bool Database::Rows::skip_null() {
  const bool is_null = sqlite3_column_type(statement_.get(), column_) == SQLITE_NULL;
  if (is_null) ++column_;
  return is_null;
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

Database::Database(std::string path) : path_(std::move(path)) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open(path_.c_str(), &connection);
  connection_.reset(connection);
  check(result);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::number(const char* sql) {
  Rows rows = query(sql);
  return rows.next() ? rows.get<std::int64_t>() : 0;
}

void Database::bind(sqlite3_stmt* statement, int index, double value) const {
  check(sqlite3_bind_double(statement, index, value));
}

void Database::bind(sqlite3_stmt* statement, int index, const std::string& value) const {
  check(sqlite3_bind_text64(statement, index, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::bind(sqlite3_stmt* statement, int index, const Blob& value) const {
  check(sqlite3_bind_blob64(statement, index, value.bytes.data(), value.bytes.size(), SQLITE_TRANSIENT));
}

void Database::bind_integer(sqlite3_stmt* statement, int index, std::int64_t value) const {
  check(sqlite3_bind_int64(statement, index, value));
}

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  return statement;
}

void Database::check(int result) const {
  if (result == SQLITE_OK) return;
  fail<JobError>("cannot use the pool's state in `{}`: {}", path_, sqlite3_errmsg(connection_.get()));
}

}  // namespace fanfold::pool
