// A seed crosses to Python as the int64_t of the same bits.
#include <minic10/core/Generator.h>
#include <minic10/core/Host.h>

MINIC10_BEGIN_NAMESPACE

uint64_t Generator::current_seed() const {
  return uint64_t(detail::required_host().ask(detail::HostRequest::generator_seed, {object_}).toInt());
}

void Generator::set_current_seed(uint64_t seed) {
  detail::required_host().ask(detail::HostRequest::seed_generator, {object_, int64_t(seed)});
}

Generator detail::getDefaultCPUGenerator() {
  return Generator(required_host().ask(HostRequest::default_generator, {}));
}

Generator detail::createCPUGenerator(uint64_t seed) {
  Generator generator(required_host().ask(HostRequest::new_generator, {}));
  generator.set_current_seed(seed);
  return generator;
}

MINIC10_END_NAMESPACE
