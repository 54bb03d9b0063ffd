"""Finds the network device that has a Ray node's address."""

import ctypes
import ipaddress
import socket

from .._errors import InputError


class _Interface(ctypes.Structure):
    """The start of `struct ifaddrs`."""

    _fields_ = (
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("flags", ctypes.c_uint),
        ("address", ctypes.POINTER(ctypes.c_ushort)),
    )


def own_devices() -> dict[str, str]:
    """This host's devices, by their IPv4 addresses."""
    libc = ctypes.CDLL(None)
    first = ctypes.c_void_p()
    if libc.getifaddrs(ctypes.byref(first)) != 0:
        return {}
    devices = {}
    place = first.value
    while place:
        interface = _Interface.from_address(place)
        if interface.address and interface.address[0] == socket.AF_INET:
            address = socket.inet_ntoa(ctypes.string_at(interface.address, 8)[4:])
            devices[address] = interface.name.decode().partition(":")[0]  # eth0:1 is a second address of eth0
        place = interface.next
    libc.freeifaddrs(first)
    return devices


def network_for(node_address: str) -> str:
    """What `--network` should be on this host, which other Ray nodes reach at that address or name."""
    try:
        address = socket.gethostbyname(node_address)
    except OSError:
        address = None
    if node_address == "::1" or (address and ipaddress.ip_address(address).is_loopback):
        return ""
    devices = own_devices()
    if address not in devices:
        raise InputError(
            f"no IPv4 device of the Ray node at {node_address} has that address; "
            f"set `network` to one of {', '.join(sorted(set(devices.values())))}"
        )
    return devices[address]
