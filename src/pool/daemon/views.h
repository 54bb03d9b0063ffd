#pragma once

#include "pool/daemon/pool.h"

// What clients are shown. It holds no environment and no secret.
namespace fanfold::pool {

class Views {
 public:
  Views(const Pool& pool, Store& store, uid_t caller) : pool_(pool), store_(store), caller_(caller) {}

  // These throw InputError for a job that never was.
  [[nodiscard]] JobView job(JobId id) const;
  [[nodiscard]] Overview overview(const Status& request) const;
  // Throws unless the caller is the job's owner or root. Returns its number of ranks.
  std::int64_t require_owner(JobId id, const char* deed) const;

 private:
  template <class Use>
  auto with_job(JobId id, Use use) const;
  [[nodiscard]] JobView view_of(const Job& job) const;
  [[nodiscard]] std::string reason_of(const Job& job) const;
  void add_usage(Overview& overview) const;

  const Pool& pool_;
  Store& store_;
  uid_t caller_;
};

}  // namespace fanfold::pool
