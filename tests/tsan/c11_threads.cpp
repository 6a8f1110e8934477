// librdkafka uses C11's threads, which ThreadSanitizer does not intercept: it crashes on such a
// thread, and cannot see such a lock. These stand in for them, on the POSIX calls that it does
// know. glibc gives both families of types the same layout.

#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

int outcome(int error) {
  if (error == 0) return thrd_success;
  return error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

pthread_mutex_t* posix(mtx_t* mutex) {
  return reinterpret_cast<pthread_mutex_t*>(mutex);
}
pthread_cond_t* posix(cnd_t* condition) {
  return reinterpret_cast<pthread_cond_t*>(condition);
}

struct Start {
  thrd_start_t function;
  void* argument;
};

void* run(void* given) {
  const std::unique_ptr<Start> start(static_cast<Start*>(given));
  const std::intptr_t result = start->function(start->argument);
  return reinterpret_cast<void*>(result);  // NOLINT(performance-no-int-to-ptr)
}

/// The suppression for librdkafka hides its own calls on read-write locks, and so the order that
/// they give. From here they are seen, unless the call is a jump: hence `volatile`.
int relay(void* function, pthread_rwlock_t* lock) {
  const volatile int error = reinterpret_cast<int (*)(pthread_rwlock_t*)>(function)(lock);
  return error;
}

}  // namespace

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return outcome(pthread_create(thread, nullptr, run, new Start{function, argument}));
}

int thrd_join(thrd_t thread, int* result) {
  void* value = nullptr;
  const int error = pthread_join(thread, &value);
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(value));
  return outcome(error);
}

int mtx_init(mtx_t* mutex, int type) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if ((type & mtx_recursive) != 0) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  return outcome(pthread_mutex_init(posix(mutex), &attributes));
}
int mtx_lock(mtx_t* mutex) {
  return outcome(pthread_mutex_lock(posix(mutex)));
}
int mtx_unlock(mtx_t* mutex) {
  return outcome(pthread_mutex_unlock(posix(mutex)));
}
void mtx_destroy(mtx_t* mutex) {
  pthread_mutex_destroy(posix(mutex));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return outcome(pthread_cond_wait(posix(condition), posix(mutex)));
}
int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return outcome(pthread_cond_timedwait(posix(condition), posix(mutex), deadline));
}

int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  static void* const next = dlsym(RTLD_NEXT, "pthread_rwlock_rdlock");
  return relay(next, lock);
}
int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  static void* const next = dlsym(RTLD_NEXT, "pthread_rwlock_wrlock");
  return relay(next, lock);
}
int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  static void* const next = dlsym(RTLD_NEXT, "pthread_rwlock_unlock");
  return relay(next, lock);
}
