#include "base/cgroup.h"

#include <algorithm>
#include <fstream>

#include "base/error.h"

namespace fanfold {

std::vector<std::string> cgroup_folders(std::string_view controller) {
  std::vector<std::string> folders;
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    const bool unified = line.starts_with("0::");
    const auto lists = [&](char after) { return line.find(text(":{}{}", controller, after)) != std::string::npos; };
    if (!unified && !lists(',') && !lists(':')) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : text("/sys/fs/cgroup/{}", controller);
    std::string path = line.substr(std::min(line.find('/'), line.size()));
    for (; !path.empty(); path.resize(path.rfind('/'))) folders.push_back(root + path);
    folders.push_back(root);
  }
  return folders;
}

}  // namespace fanfold
