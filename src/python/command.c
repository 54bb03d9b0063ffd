// What pip puts on PATH. It replaces itself with the program of its name inside the package, which finds its libraries
// by paths from there. An entry point in Python would add the interpreter's start-up to every command and rank.
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// From the folder of this file: an environment, --user or --prefix; --target; --home.
static const char* const kPlaces[] = {"../lib*/python3*/*-packages", "..", "../lib*/python"};

// The own path as a pattern that matches only itself.
static int read_own_path(char* pattern) {
  char path[PATH_MAX] = {0};
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) return 0;
  for (const char* each = path; *each != '\0'; ++each) {
    if (strchr("*?[\\", *each) != NULL) *pattern++ = '\\';
    *pattern++ = *each;
  }
  *pattern = '\0';
  return 1;
}

// Several Pythons may share a prefix. The last of them to install fanfold is the one that wrote this file.
static const char* newest_of(const glob_t* found) {
  const char* newest = found->gl_pathv[0];
  time_t latest = 0;
  for (size_t index = 0; index < found->gl_pathc; ++index) {
    struct stat facts;
    if (stat(found->gl_pathv[index], &facts) != 0 || facts.st_mtime <= latest) continue;
    newest = found->gl_pathv[index];
    latest = facts.st_mtime;
  }
  return newest;
}

int main(int count, char** words) {
  (void)count;
  char own[2 * PATH_MAX];
  const char* name = read_own_path(own) ? strrchr(own, '/') : NULL;
  for (size_t place = 0; name != NULL && place < sizeof kPlaces / sizeof *kPlaces; ++place) {
    char pattern[3 * PATH_MAX];
    snprintf(pattern, sizeof pattern, "%.*s/%s/fanfold/bin%s", (int)(name - own), own, kPlaces[place], name);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) continue;
    const char* program = newest_of(&found);
    execv(program, words);
    fprintf(stderr, "fanfold: error: cannot start %s: %s\n", program, strerror(errno));
    return 1;
  }
  fputs("fanfold: error: the Python package is not installed beside this command; try `python -m fanfold`\n", stderr);
  return 1;
}
