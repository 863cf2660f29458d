package testbed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// reservations keeps the sockets of ReserveAddress from the garbage collector.
var reservations sync.Map

// ReserveAddress returns a free TCP address on loopback, for a server that may
// stop and listen on it again. Outgoing connections cannot take the port, as it
// lies below the ephemeral range. Nor can another test bed: this process holds
// the UDP port of the same number until it exits.
func ReserveAddress() (netip.AddrPort, error) {
	var err error
	for range 100 {
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 20000+rand.N[uint16](10000))
		if err = reserve(address); err == nil {
			return address, nil
		}
	}
	return netip.AddrPort{}, fmt.Errorf("no free port: %w", err)
}

func reserve(address netip.AddrPort) error {
	lock, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	reservations.Store(address, lock)
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return err
	}
	return listener.Close()
}

// listening returns a check that address accepts connections.
func listening(address netip.AddrPort) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
