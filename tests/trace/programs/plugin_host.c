/* Loads a plug-in twice, each time in a thread that ends after the plug-in has been unloaded. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void* use(void* path) {
  static int uses;
  void* plugin = dlopen(path, RTLD_NOW);
  if (plugin == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  ((void (*)(int))dlsym(plugin, "work"))(++uses);
  dlclose(plugin);
  return NULL;
}

int main(int argc, char** argv) {
  for (int i = 0; i < 2; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, use, argv[argc - 1]);
    pthread_join(thread, NULL);
  }
  return 0;
}
