#pragma once

#include <stdexcept>

namespace [[gnu::visibility("default")]] fanfold {

// The base of everything that fanfold throws on purpose.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The user's mistake: bad usage, script or input. The program exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

// A well-formed job that could not finish: a script stopped, the disk is full. Status 1.
class JobError : public Error {
 public:
  using Error::Error;
};

// The job's host has asked it to stop: see fanfold/control.h.
class Cancelled : public JobError {
 public:
  using JobError::JobError;
};

// A bug in fanfold. Status 1.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace fanfold
