// Preloaded by the tests, never part of the product. A tick is the only time that the kernel runs
// without Python's lock, so this counts what the kernel's own code allocates while that is so.
#include <dlfcn.h>

#include <cstddef>
#include <cstring>

extern "C" {
void* __libc_malloc(std::size_t size);
int PyGILState_Check() __attribute__((weak));
bool counting = false;
long kernel_allocations[2] = {0, 0};  // without the lock, with it
}

namespace {

void* allocate(std::size_t size, void* caller) {
  Dl_info place;
  if (counting && dladdr(caller, &place) && std::strstr(place.dli_fname, "aeroctl/_core.")) {
    ++kernel_allocations[PyGILState_Check()];
  }
  return __libc_malloc(size);
}

}  // namespace

extern "C" void* malloc(std::size_t size) { return allocate(size, __builtin_return_address(0)); }
void* operator new(std::size_t size) { return allocate(size, __builtin_return_address(0)); }
