// A stand-in for libnccl.so.2 that claims to be 2.99.99.
int ncclGetVersion(int* version) {
  *version = 29999;
  return 0;
}
