// Paho keeps one list of commands for all its clients, and destroying a client walks it without its
// lock. ThreadSanitizer cannot see into Paho, so a variable stands for that list here: the calls
// that add a command, which are safe together, read it, and destruction writes it.

#include <MQTTAsync.h>
#include <dlfcn.h>

namespace {

volatile int commands = 0;

template <class... Arguments>
int add_command(const char* name, Arguments... arguments) {
  [[maybe_unused]] const int read = commands;
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

void MQTTAsync_destroy(MQTTAsync* handle) {
  reinterpret_cast<void (*)(MQTTAsync*)>(dlsym(RTLD_NEXT, __func__))(handle);
  commands = 0;
}

int MQTTAsync_connect(MQTTAsync handle, const MQTTAsync_connectOptions* options) {
  return add_command(__func__, handle, options);
}
int MQTTAsync_subscribe(MQTTAsync handle, const char* topic, int qos,
                        MQTTAsync_responseOptions* response) {
  return add_command(__func__, handle, topic, qos, response);
}
int MQTTAsync_unsubscribe(MQTTAsync handle, const char* topic,
                          MQTTAsync_responseOptions* response) {
  return add_command(__func__, handle, topic, response);
}
int MQTTAsync_sendMessage(MQTTAsync handle, const char* topic, const MQTTAsync_message* message,
                          MQTTAsync_responseOptions* response) {
  return add_command(__func__, handle, topic, message, response);
}
