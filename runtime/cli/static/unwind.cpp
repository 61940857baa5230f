// A static program registers its unwinding tables at start-up, and its first exception then sorts them all,
// which takes 5 ms. Unregistered, they are found through the linker's sorted index.

extern "C" {
void __wrap___register_frame_info(const void* /*tables*/, void* /*record*/) {}
void* __wrap___deregister_frame_info(const void* /*tables*/) { return nullptr; }
}
