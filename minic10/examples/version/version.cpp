// Prints the version that the header had at compile time, and the version of the library that is loaded.
#include <minic10/core/Version.h>

#include <iostream>

int main() {
  std::cout << "header " << minic10::version_number() << ", library " << minic10::version_string() << "\n";
}
