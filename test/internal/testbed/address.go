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
	// A listener would tell too, but a process that is forked just then keeps it open for a moment.
	if listening(address)(context.Background()) == nil {
		return fmt.Errorf("%s is in use", address)
	}
	return nil
}

// listenAgain waits for such a process to let go of an earlier listener.
func listenAgain(address netip.AddrPort) (listener net.Listener, err error) {
	err = Eventually(context.Background(), startTimeout, func(ctx context.Context) (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.String())
		return err
	})
	return listener, err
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
