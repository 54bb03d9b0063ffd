#include "net/transport.h"

#include "base/error.h"

namespace fanfold::net {

// NOLINTNEXTLINE(performance-unnecessary-value-param): transports that can do it keep the buffer
void Transport::send_from_device(Rank /*to*/, Channel /*channel*/, Buffer /*start*/, const DeviceBytes& /*rest*/) {
  bug("this transport does not reach devices");
}

}  // namespace fanfold::net
