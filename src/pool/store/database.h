#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

// NOLINTBEGIN(readability-identifier-naming): SQLite's own names
struct sqlite3;
struct sqlite3_stmt;
// NOLINTEND(readability-identifier-naming)

namespace fanfold::pool {

// A connection to an SQLite file. Whatever fails throws JobError.
class Database {
 public:
  struct Blob {
    std::string bytes;
  };

  // The result of a query, whose columns are read from left to right.
  class Rows {
   public:
    Rows(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

    bool next();

    template <class T>
    T get() {
      if constexpr (std::is_same_v<T, std::string>) {
        return bytes();
      } else if constexpr (std::is_floating_point_v<T>) {
        return real();
      } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(integer());
      } else {
        return skip_null() ? T() : T(get<typename T::value_type>());
      }
    }
    template <class... T>
    void read(T&... values) {
      ((values = get<T>()), ...);
    }

   private:
    friend Database;
    struct Reset {
      void operator()(sqlite3_stmt* statement) const;
    };

    std::string bytes();
    double real();
    std::int64_t integer();
    bool skip_null();

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, Reset> statement_;
    int column_ = 0;
  };

  explicit Database(std::string path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  [[nodiscard]] const std::string& path() const { return path_; }

  void run_script(const std::string& sql);

  // Each `sql` is prepared once, so it must be a literal, and its earlier Rows must be gone.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (bind(rows.statement_.get(), ++index, values), ...);
    return rows;
  }
  template <class... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  std::int64_t number(const char* sql);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  template <class T>
    requires std::is_integral_v<T>
  void bind(sqlite3_stmt* statement, int index, T value) const {
    bind_integer(statement, index, static_cast<std::int64_t>(value));
  }
  // A parameter that is left alone is null.
  template <class T>
  void bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) const {
    if (value) bind(statement, index, *value);
  }
  void bind(sqlite3_stmt* statement, int index, double value) const;
  void bind(sqlite3_stmt* statement, int index, const std::string& value) const;
  void bind(sqlite3_stmt* statement, int index, const Blob& value) const;
  void bind_integer(sqlite3_stmt* statement, int index, std::int64_t value) const;
  sqlite3_stmt* prepared(const char* sql);
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace fanfold::pool
