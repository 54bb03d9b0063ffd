// The samples whose whole content no command shows. It runs in samples/.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "jobs/elastic/job_file.h"
#include "pool/nodes/launch_record.h"

namespace fanfold {
namespace {

namespace fs = std::filesystem;

TEST(Samples, AJobFileOfVersionOneOpens) {
  const fs::path own = fs::path(testing::TempDir()) / ("fanfold-job-" + std::to_string(getpid()));
  fs::copy_file("job-1.json", own, fs::copy_options::overwrite_existing);
  fs::permissions(own, fs::perms::owner_read);
  const jobs::JobAddress address = jobs::read_job_file(own).value();
  fs::remove(own);
  EXPECT_EQ(address.root, "node1:40123");
  EXPECT_EQ(address.secret, "the secret of no real job");
  EXPECT_EQ(address.network, "eth0");
}

TEST(Samples, ALaunchRecordOpens) {
  const auto record = pool::LaunchRecord::read("launch-1.txt", 12);
  EXPECT_EQ(std::tuple(record.mark, record.port, record.has_started), std::tuple("5f0c-12", 40123, true));
  const pool::Nodes::Ended end = record.end.value();
  EXPECT_EQ(std::tuple(end.launch, end.code, end.was_stopped, end.detail), std::tuple(12, 9, true, "out of memory"));
  EXPECT_EQ(end.how, pool::Nodes::Ended::How::signalled);
}

}  // namespace
}  // namespace fanfold
