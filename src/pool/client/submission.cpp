#include "pool/client/submission.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "pool/client/random_text.h"
#include "pool/volcano/documents.h"

namespace fanfold::pool {
namespace {

SubmittedRole role_of(const volcano::Job& job, int number) {
  const volcano::Pod& pod = job.pods[number];
  const sched::Role& role = job.job.roles[number];
  if (pod.containers.size() != 1) {
    fail<InputError>("{}: task `{}` has {} containers, but the pool runs one command for each rank",
                     pod.containers.empty() ? job.place : pod.containers[1].place, role.name, pod.containers.size());
  }
  const volcano::Container& container = pod.containers[0];
  if (container.command.empty()) {
    fail<InputError>("{}: the container needs a `command`, because the pool runs no images", container.place);
  }
  SubmittedRole submitted{
      .spec = {.role = role,
               .replicas = static_cast<int>(std::ranges::count(job.job.tasks, number, &sched::Task::role)),
               .command = container.command,
               .folder = container.working_directory},
      .priority_class = pod.priority_class.name,
      .has_own_priority = pod.has_own_priority};
  if (pod.grace_seconds) submitted.grace = static_cast<double>(*pod.grace_seconds);
  for (const auto& [name, value] : container.environment) submitted.spec.environment[name] = value;
  return submitted;
}

bool has_more_than_jobs(const volcano::Documents& documents) {
  const volcano::Documents built_in = volcano::parse_documents({}, volcano::Purpose::run);
  return documents.config || !documents.nodes.empty() || documents.queues.size() > built_in.queues.size() ||
         documents.priority_classes.size() > built_in.priority_classes.size();
}

}  // namespace

std::vector<SubmittedJob> jobs_of_file(const std::string& path, std::vector<std::string>& warnings) {
  const volcano::Documents documents = volcano::read_documents({&path, 1}, volcano::Purpose::run);
  if (documents.jobs.empty()) fail<InputError>("`{}` holds no Volcano Job", path);
  for (const volcano::IgnoredField& field : documents.ignored) warnings.push_back(field.message());
  if (has_more_than_jobs(documents)) {
    warnings.push_back(text("{}: all but its Jobs is ignored; queues and classes come from `serve --config`", path));
  }
  std::vector<SubmittedJob> jobs;
  for (const volcano::Job& job : documents.jobs) {
    SubmittedJob submitted{.name = job.job.name,
                           .name_space = job.name_space,
                           .queue = job.job.queue,
                           .priority_class = job.priority_class.name,
                           .min = job.job.min,
                           .retries = job.max_retry};
    for (int number = 0; number < std::ssize(job.pods); ++number) submitted.roles.push_back(role_of(job, number));
    jobs.push_back(std::move(submitted));
  }
  return jobs;
}

Submit submission_of(std::vector<SubmittedJob> jobs) {
  Submit submit{.token = random_text(), .umask = umask(077), .jobs = std::move(jobs)};
  umask(submit.umask);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    submit.environment.emplace(variable.substr(0, equals), variable.substr(equals + 1));
  }
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  if (error) fail<InputError>("the job needs a working folder, and this one is gone: {}", error.message());
  for (SubmittedJob& job : submit.jobs) {
    for (SubmittedRole& role : job.roles) role.spec.folder = role.spec.folder.empty() ? here : here / role.spec.folder;
  }
  return submit;
}

}  // namespace fanfold::pool
